#pragma once

#include "solvers/bandit/forest/scoring.hpp"

namespace quinkit::bandit::cuda {

/// Returns false, and does nothing, for a ranking or for more features than shared memory holds.
template <class T>
bool select_by_forest(const Scoring<T>& job, const ForestView& forest, Range rows);

}  // namespace quinkit::bandit::cuda
