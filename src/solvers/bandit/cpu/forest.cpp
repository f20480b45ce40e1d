// A block of rows goes through one tree after the other, so that each stays in the cache. Several rows descend at once
// and without branches, so that their loads overlap.

#include "core/simd.hpp"
#include "core/threads.hpp"
#include "solvers/bandit/cpu/kernels.hpp"

namespace quinkit::bandit::cpu {
namespace {

constexpr int abreast = 8;

/// So many trees' leaves are added to a row's sums at once, in their order.
constexpr int trees_at_once = 4;

/// The bins of `abreast` rows are [feature, shift, row], so that a node's test has all but the row of their place.
/// Missing values have wrapped round in the shifted ones.
std::vector<std::uint8_t> interleaved(const std::vector<std::uint8_t>& bins, Index features) {
  std::vector<std::uint8_t> all(2 * bins.size());
  for (Index first = 0; first < std::ssize(bins); first += abreast * features) {
    for (Index feature = 0; feature < features; ++feature) {
      std::uint8_t* const own = &all[2 * (first + feature * abreast)];
      for (int i = 0; i < abreast; ++i) own[i] = bins[first + i * features + feature];
      for (int i = 0; i < abreast; ++i) own[abreast + i] = own[i] + 1;
    }
  }
  return all;
}

void find_leaves(const Node* nodes, const std::uint8_t* bins, Index features, Index rows, std::int32_t* leaves) {
  for (Index first = 0; first < rows; first += abreast, bins += features * 2 * abreast) {
    Index at[abreast] = {};
    // A node's children follow it, and a leaf points before the root.
    const auto descend = [&] {
#pragma GCC unroll 8
      for (int i = 0; i < abreast; ++i) {
        const std::uint32_t test = nodes[at[i]].test;
        const bool is_right = static_cast<std::uint8_t>(test) < bins[Index{test >> 8} * abreast + i];
        at[i] = std::max(at[i], Index{nodes[at[i]].next} + (is_right ? 1 : 0));
      }
    };
    for (std::int32_t all = 0; all >= 0;) {
      descend();
      descend();
      all = -1;
      for (const Index node : at) all &= nodes[node].next;
    }
    for (int i = 0; i < abreast; ++i) leaves[first + i] = ~nodes[at[i]].next;
  }
}

/// `leaves` is [tree, row].
template <int Trees, bool WithSquares>
void add_leaves(const ForestView& forest, int first_tree, const std::int32_t* leaves, Index rows, float* sums,
                float* squares) {
  constexpr hn::FixedTag<float, 4> tag;
  const Index pitch = forest.pitch;
  const float* of_trees[Trees];
  for (int tree = 0; tree < Trees; ++tree) of_trees[tree] = forest.leaves_of(first_tree + tree);
  for (Index row = 0; row < rows; ++row) {
    const float* values[Trees];
    for (int tree = 0; tree < Trees; ++tree) values[tree] = of_trees[tree] + leaves[tree * rows + row] * pitch;
    for (Index at = 0; at < pitch; at += 4, sums += 4, squares += 4) {
      auto sum = hn::LoadU(tag, sums);
      auto square = WithSquares ? hn::LoadU(tag, squares) : sum;
      for (int tree = 0; tree < Trees; ++tree) {
        const auto value = hn::LoadU(tag, values[tree] + at);
        sum = hn::Add(sum, value);
        if (WithSquares) square = fused_multiply_add(tag, value, value, square);
      }
      hn::StoreU(sum, tag, sums);
      if (WithSquares) hn::StoreU(square, tag, squares);
    }
  }
}

}  // namespace

template <class T>
void score_by_forest(const Scoring<T>& job, const ForestView& forest, Range rows,
                     const std::function<void(Index, const T*)>& use) {
  const Index most = std::clamp<Index>((1 << 20) / (2 * job.columns + 4 * forest.pitch), 64, 8192);
  const Index block = std::clamp<Index>(divide_up(rows.size(), thread_count()), 16, most);
  for_each_block("quinkit::bandit::forest", rows.size(), block, [&](Range some, int) {
    const Index count = some.size();
    const Index padded = round_up(count, abreast);
    std::vector<std::uint8_t> bins(padded * job.columns);
    const T* const values = job.contexts + (rows.begin + some.begin) * job.columns;
    bin_rows(forest.edges, values, count, job.columns, bins.data());
    bins = interleaved(bins, job.columns);
    std::vector<std::int32_t> leaves(trees_at_once * padded);
    std::vector<float> sums(padded * forest.pitch);
    std::vector<float> squares(sums.size());
    const auto add_trees = [&]<int Trees>(int first) {
      for (int tree = 0; tree < Trees; ++tree)
        find_leaves(forest.nodes + forest.firsts[first + tree], bins.data(), job.columns, padded,
                    &leaves[tree * padded]);
      (forest.bonus != 0 ? add_leaves<Trees, true> : add_leaves<Trees, false>)(forest, first, leaves.data(), padded,
                                                                               sums.data(), squares.data());
    };
    int tree = 0;
    for (; tree + trees_at_once <= forest.trees; tree += trees_at_once)
      add_trees.template operator()<trees_at_once>(tree);
    for (; tree < forest.trees; ++tree) add_trees.template operator()<1>(tree);
    std::vector<T> scores(job.actions);
    for (Index row = 0; row < count; ++row) {
      for (Index action = 0; action < job.actions; ++action)
        scores[action] = forest.score<T>(sums[row * forest.pitch + action], squares[row * forest.pitch + action]);
      use(rows.begin + some.begin + row, scores.data());
    }
  });
}

template void score_by_forest(const Scoring<float>&, const ForestView&, Range,
                              const std::function<void(Index, const float*)>&);
template void score_by_forest(const Scoring<double>&, const ForestView&, Range,
                              const std::function<void(Index, const double*)>&);

}  // namespace quinkit::bandit::cpu
