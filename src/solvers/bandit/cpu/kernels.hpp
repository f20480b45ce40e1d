#pragma once

// The host's kernels. A GPU build has them too, for rounds too small to be worth a launch.

#include <functional>

#include "solvers/bandit/forest/scoring.hpp"
#include "solvers/bandit/terms.hpp"

namespace quinkit::bandit::cpu {

template <class T>
void select(const Scoring<T>& job, Range rows);

/// Calls `use(row, scores)` on any thread, with every action's score.
template <class T>
void score_by_forest(const Scoring<T>& job, const ForestView& forest, Range rows,
                     const std::function<void(Index, const T*)>& use);

/// Adds to `limbs`.
template <class T>
void add_terms(const Scoring<T>& job, const Terms& terms, const Observations& seen, Index* limbs);

}  // namespace quinkit::bandit::cpu
