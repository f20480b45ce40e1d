#pragma once

// How good the choices were, with the same bits on any ranks.

#include "core/communicator.hpp"
#include "solvers/bandit/cyclic_distribution.hpp"
#include "solvers/bandit/valuing.hpp"

namespace quinkit::bandit {

/// This rank's distributed rows, once all have their choice.
struct Played {
  const Communicator& comm;
  const CyclicDistribution& distribution;
  Index total_rows;
  const KnownRewards& feedback;
  Index actions;
  const Action* chosen;
  const std::optional<Array>& allowed;
  /// For logged data.
  const Valued* valued;
  bool minimize;
};

// Both are collective.

/// From labels or a table: the mean reward, the baselines and the regret.
Baselines compare_with_baselines(const Played& played);
/// From logged data.
Estimates estimate_value(const Played& played);

}  // namespace quinkit::bandit
