#pragma once

// The rows that one forest learns from, as its trees want them. Nothing here comes from any other row.

#include <functional>

#include "solvers/bandit/forest/scoring.hpp"

namespace quinkit::bandit {

/// Eight on any processor, so that sums over the lanes round alike.
inline constexpr int lane_count = 8;
using Lanes = std::int32_t __attribute__((vector_size(4 * lane_count)));

/// The most rows that one tree takes.
inline constexpr Index most_tree_rows = 1 << 18;

struct Examples {
  Index rows = 0;
  Index features = 0;
  Index actions = 0;
  /// Whether a row may lack some rewards, which are then NaN.
  bool is_partial = false;
  /// These fill in one row's values, on any thread.
  std::function<void(Index, double*)> context;
  std::function<void(Index, double*)> rewards;
};

struct Training {
  /// A forest that has learned before keeps its edges and its offset.
  Training(const Examples& examples, const Forest& earlier);

  Index rows;
  Index features;
  Index actions;
  bool is_partial;
  std::vector<double> edges;
  double offset = 0;
  /// The root mean square of the rewards less the offset.
  double spread = 0;
  /// [rows, features]
  std::vector<std::uint8_t> bins;
  /// [rows, actions], less the offset.
  std::vector<float> rewards;
  /// How many Lanes hold a value for each action.
  int blocks;
  /// What splits are to explain, in integers whose sum over a tree's rows fits. If partial, a row's values are followed
  /// by as many flags for those that are known.
  std::vector<Lanes> targets;

  int width() const { return is_partial ? 2 * blocks : blocks; }
};

}  // namespace quinkit::bandit
