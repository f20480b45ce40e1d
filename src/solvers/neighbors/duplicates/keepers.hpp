#pragma once

// What follows from the groups: which row of each stays, and how like it the others are. All of it is collective.

#include "core/steps.hpp"
#include "solvers/neighbors/duplicates/groups.hpp"
#include "solvers/neighbors/spec.hpp"

namespace quinkit::neighbors {

/// Sets `keeper`, `keep`, `kept` and `largest`, for transitive linkage.
void choose_keepers(const SharedRows& data, const Groups& groups, const SearchSpec& spec, Duplicates& result);

/// Sets `keeper_score` and `distant`. `originals` is as in Findings.
void score_keepers(const SharedRows& data, const std::vector<Row>& originals, const SearchSpec& spec,
                   const Pause& pause, Duplicates& result);

}  // namespace quinkit::neighbors
