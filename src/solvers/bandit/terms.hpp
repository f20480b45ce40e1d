#pragma once

// What a round adds to the model, as sums that are exact in any order.

#include <vector>

#include "core/column_statistics.hpp"
#include "core/fixed_point.hpp"
#include "solvers/bandit/scoring.hpp"

namespace quinkit::bandit {

/// Rewards that were seen. A group is one action; or all of them, if each observation has every action's reward.
struct Observations {
  struct Item {
    /// Among this rank's rows.
    Index row;
    Action group;
  };

  std::vector<Item> items;
  /// The same number for each item.
  std::vector<double> rewards;
};

/// A product of two of an observation's values, which are its features and then its rewards.
struct Term {
  int left;
  int right;
  double scale;
};

/// For each group: the packed lower triangle of xxᵀ, and then r·x for each reward. Each has a high and a low limb,
/// with one scale for all rounds and groups.
struct Terms {
  /// `ranges` has those of each value, over all ranks.
  Terms(Index most_observations, Index features, const std::vector<ColumnRange>& of_ranges, Index of_groups)
      : format(most_observations), groups(of_groups), rewards(std::ssize(of_ranges) - features), ranges(of_ranges) {
    for (int left = 0; left < std::ssize(ranges); ++left) {
      for (int right = 0; right <= left && right < features; ++right)
        each.push_back(Term{left, right, format.scale_for(ranges[left].magnitude() * ranges[right].magnitude())});
    }
  }

  Index limbs_per_group() const { return 2 * std::ssize(each); }

  FixedPoint format;
  Index groups;
  Index rewards;
  std::vector<ColumnRange> ranges;
  std::vector<Term> each;
};

}  // namespace quinkit::bandit
