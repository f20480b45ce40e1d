// A thread takes a row. Its block keeps the rows' bins in shared memory, and there too one tree after the other.

#include "solvers/bandit/cuda/forest.hpp"

#include "core/cuda_launch.hpp"

namespace quinkit::bandit::cuda {
namespace {

constexpr int most_threads = 1024;
constexpr int actions_at_once = 16;

/// Four of a thread's bins share a word, so that each thread has a bank to itself.
__device__ unsigned place_of_bin(unsigned thread, unsigned feature) {
  return (feature / 4 * blockDim.x + thread) * 4 + feature % 4;
}

template <class T, bool WithSquares>
__global__ void __launch_bounds__(most_threads) select_rows(Scoring<T> job, ForestView forest, Range rows) {
  extern __shared__ __align__(16) unsigned char memory[];
  auto* const words = reinterpret_cast<uint2*>(memory);
  unsigned char* const bins = memory + forest.most_nodes * sizeof(Node);
  const Index first_row = rows.begin + Index{blockIdx.x} * blockDim.x;
  const auto count = static_cast<unsigned>(min(Index{blockDim.x}, rows.end - first_row));
  for (unsigned at = threadIdx.x; at < count * job.columns; at += blockDim.x) {
    const unsigned feature = at % job.columns;
    find_bins<1>(forest.edges + feature * edge_count, job.contexts + first_row * job.columns + at, 1,
                 bins + place_of_bin(at / job.columns, feature));
  }

  const bool has_row = threadIdx.x < count;
  const Index row = first_row + (has_row ? threadIdx.x : 0);
  Best<T> best;
  for (int first = 0; first < job.actions; first += actions_at_once) {
    float sums[actions_at_once] = {};
    float squares[actions_at_once] = {};
    for (int tree = 0; tree < forest.trees; ++tree) {
      const auto* const from = reinterpret_cast<const uint2*>(forest.nodes + forest.firsts[tree]);
      const int size = forest.firsts[tree + 1] - forest.firsts[tree];
      __syncthreads();
#pragma unroll 4
      for (int at = threadIdx.x; at < size; at += blockDim.x) words[at] = __ldg(from + at);
      __syncthreads();
      if (!has_row) continue;
      const auto node_at = [&](int at) {
        const uint2 word = words[at];
        return Node{static_cast<std::int32_t>(word.x), word.y};
      };
      Node node = node_at(0);
      while (!is_leaf(node))
        node = node_at(node.next + goes_right(node, bins[place_of_bin(threadIdx.x, feature_of(node))]));
      const auto* const leaf =
          reinterpret_cast<const Pack<float>*>(forest.leaves_of(tree) + Index{~node.next} * forest.pitch + first);
#pragma unroll
      for (int at = 0; at < actions_at_once; at += 4) {
        if (first + at >= forest.pitch) continue;
        const Pack<float> pack = leaf[at / 4];
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          sums[at + i] += pack.values[i];
          if (WithSquares) squares[at + i] = fmaf(pack.values[i], pack.values[i], squares[at + i]);
        }
      }
    }
    const Draws draws = job.draws(row);
#pragma unroll
    for (int at = 0; at < actions_at_once; ++at) {
      if (first + at < job.actions && job.allows(row, first + at))
        best.consider(forest.score<T>(sums[at], squares[at]), first + at, draws);
    }
  }
  if (has_row) job.store(row, best.action, best.score);
}

}  // namespace

template <class T>
bool select_by_forest(const Scoring<T>& job, const ForestView& forest, Range rows) {
  const auto bytes_for = [&](int threads) {
    return forest.most_nodes * Index{sizeof(Node)} + threads * round_up(job.columns, 4);
  };
  const int room = get_max_shared_bytes();
  int threads = most_threads;
  while (threads > 128 && bytes_for(threads) > room) threads /= 2;
  if (job.top > 0 || bytes_for(threads) > room) return false;
  launch(forest.bonus != 0 ? select_rows<T, true> : select_rows<T, false>,
         Grid{divide_up(rows.size(), threads), threads, static_cast<int>(bytes_for(threads))}, job, forest, rows);
  return true;
}

template bool select_by_forest(const Scoring<float>&, const ForestView&, Range);
template bool select_by_forest(const Scoring<double>&, const ForestView&, Range);

}  // namespace quinkit::bandit::cuda
