#pragma once

// The one definition of a forest's scores. Every kernel gives exactly these bits, since all add the trees in order.

#include "solvers/bandit/scoring.hpp"

namespace quinkit::bandit {

/// A value's bin is the number of its feature's edges below it. Those ascend, and the last is infinite.
inline constexpr int edge_count = 255;
inline constexpr unsigned missing_bin = 255;

using Node = Forest::Node;

/// Rows in bins up to `bin` go to the node `left` of the same tree, and the others to the one after it. Adding 1 to
/// every bin wraps the missing one round to the left.
inline Node split_node(std::int32_t left, Index feature, unsigned bin, bool missing_goes_left) {
  const unsigned shift = missing_goes_left ? 1 : 0;
  return {left, static_cast<std::uint32_t>(feature) << 9 | shift << 8 | (bin + shift)};
}
inline Node leaf_node(std::int32_t leaf_in_tree) { return {~leaf_in_tree, 0}; }
inline constexpr Index most_forest_features = 1 << 23;

QUINKIT_PORTABLE bool is_leaf(Node node) { return node.next < 0; }
QUINKIT_PORTABLE unsigned feature_of(Node node) { return node.test >> 9; }
QUINKIT_PORTABLE int goes_right(Node node, unsigned bin) {
  return ((bin + (node.test >> 8 & 1)) & 255) > (node.test & 255) ? 1 : 0;
}

/// For values that lie `stride` apart, as their bins will. Several at once, so that their searches overlap.
template <int Count, class T>
QUINKIT_PORTABLE void find_bins(const double* edges, const T* values, Index stride, std::uint8_t* bins) {
  unsigned found[Count] = {};
  for (unsigned half = 128; half > 0; half /= 2) {
    for (int i = 0; i < Count; ++i)
      found[i] += half & -static_cast<unsigned>(edges[found[i] + half - 1] < values[i * stride]);
  }
  for (int i = 0; i < Count; ++i)
    bins[i * stride] = static_cast<std::uint8_t>(std::isnan(values[i * stride]) ? missing_bin : found[i]);
}

/// A feature at a time, so that its edges stay in the cache.
template <class T>
void bin_rows(const double* edges, const T* values, Index rows, Index features, std::uint8_t* bins) {
  constexpr int abreast = 8;
  for (Index feature = 0; feature < features; ++feature, edges += edge_count) {
    Index at = feature;
    for (Index row = 0; row + abreast <= rows; row += abreast, at += abreast * features)
      find_bins<abreast>(edges, values + at, features, bins + at);
    for (; at < rows * features; at += features) find_bins<1>(edges, values + at, features, bins + at);
  }
}

/// About what a row takes, in multiply-adds.
inline Index forest_work(Index trees, Index actions) { return trees * (256 + 4 * actions); }

/// In the memory of whoever computes.
struct ForestView {
  int trees = 0;
  const std::int32_t* firsts = nullptr;
  const Node* nodes = nullptr;
  const double* edges = nullptr;
  /// [leaves, pitch], which is a multiple of 4. Both these and the offset are negated for costs.
  const float* leaves = nullptr;
  int pitch = 0;
  double offset = 0;
  /// Times the trees' standard deviation.
  float bonus = 0;
  /// In one tree.
  int most_nodes = 0;

  /// A tree has one leaf more than it has other nodes.
  QUINKIT_PORTABLE const float* leaves_of(int tree) const { return leaves + Index{(firsts[tree] + tree) / 2} * pitch; }

  /// From the sum of the trees' values, and that of their squares.
  template <class T>
  QUINKIT_PORTABLE T score(float sum, float squares) const {
    const float mean = sum / static_cast<float>(trees);
    if (bonus == 0) return static_cast<T>(offset + mean);
    const float variance = std::fma(-mean, mean, squares / static_cast<float>(trees));
    return static_cast<T>(offset + std::fma(bonus, std::sqrt(variance > 0 ? variance : 0), mean));
  }
};

/// The whole of one row's selection, in scalars and without bins.
template <class T>
QUINKIT_PORTABLE void select_row(const Scoring<T>& job, const ForestView& forest, Index row) {
  constexpr int at_once = 16;
  float sums[at_once];
  float squares[at_once];
  int first = -at_once;
  choose(job, row, job.draws(row), [&](Action action) {
    if (action >= first + at_once) {
      first = action / at_once * at_once;
      for (int at = 0; at < at_once; ++at) sums[at] = squares[at] = 0;
      for (int tree = 0; tree < forest.trees; ++tree) {
        const Node* const nodes = forest.nodes + forest.firsts[tree];
        Node node = nodes[0];
        while (!is_leaf(node)) {
          const double value = job.contexts[row * job.columns + feature_of(node)];
          const unsigned shift = node.test >> 8 & 1;
          const double edge = forest.edges[Index{feature_of(node)} * edge_count + (node.test & 255) - shift];
          node = nodes[node.next + ((std::isnan(value) ? shift == 0 : value > edge) ? 1 : 0)];
        }
        const float* const leaf = forest.leaves_of(tree) + Index{~node.next} * forest.pitch + first;
        for (int at = 0; at < at_once && first + at < job.actions; ++at) {
          sums[at] += leaf[at];
          squares[at] = std::fma(leaf[at], leaf[at], squares[at]);
        }
      }
    }
    return forest.score<T>(sums[action - first], squares[action - first]);
  });
}

}  // namespace quinkit::bandit
