#pragma once

// Finding the best and the worst of a population, and drawing parents from it. All arrays are on the device.

#include <climits>

#include "core/device_array.hpp"
#include "core/draws.hpp"
#include "solvers/evolve/plan.hpp"

namespace quinkit::evolve {

struct Extremes {
  /// The lowest member wins a tie for the best, and the highest one for the worst.
  Fitness best{HUGE_VAL, HUGE_VAL};
  Fitness worst{-1, 0};
  int best_member = INT_MAX;
  int worst_member = -1;
  /// The largest finite value among the feasible, and the largest finite violation.
  double highest_value = -HUGE_VAL;
  double highest_violation = 0;
};

Extremes extremes_of(const Fitness* fitness, Index size);

struct Drawing {
  const Fitness* fitness;
  int size;
  CounterRandom random;
  Index generation;
  /// Gets `count` members.
  int* chosen;
  Index count;
};

/// Each is the best of `entrants` members, which are drawn with replacement.
void select_by_tournament(const Drawing& drawing, int entrants);

/// Each member is drawn with a chance in proportion to how far its value is below the highest finite one. Weights are
/// integers, so their sums are exact. Infeasible members, NaN and +∞ have no chance, unless no other has; then
/// violations take the place of values. Members that are all equal have equal chances, and -∞ takes all.
void select_by_roulette(const Drawing& drawing, const Extremes& extremes, DeviceArray<Index>& sums);

}  // namespace quinkit::evolve
