#pragma once

// Orders candidates with several objectives. One *dominates* another if it is no worse in any.

#include <vector>

#include "core/partition.hpp"

namespace quinkit::evolve {

/// For each candidate its violation, and then its values. None is NaN.
struct Scores {
  Index objectives;
  std::vector<double> numbers;

  Index size() const { return std::ssize(numbers) / (objectives + 1); }
  const double* row(Index candidate) const { return &numbers[candidate * (objectives + 1)]; }
  double violation(Index candidate) const { return row(candidate)[0]; }
  double value(Index candidate, Index objective) const { return row(candidate)[objective + 1]; }
};

/// The first front is those that nothing dominates, the next those that only the first does, and so on; each is sorted
/// by its values. Of equals the earlier dominates. The infeasible follow by their violation, in a front each.
std::vector<std::vector<Index>> sort_into_fronts(const Scores& scores);

/// The best `count`, by their fronts and then by how far they lie from their neighbours in them.
std::vector<Index> survivors(const Scores& scores, Index count);

}  // namespace quinkit::evolve
