#pragma once

// Direct linkage: the greedy maximal independent set of the similarity graph, in the order of the rows' priorities.
// A row is dropped only if it is within the threshold of a kept row, and its keeper is the first such row.
//
// Connected components are independent. Each round keeps the first undecided row of every component and scores the
// component's other undecided rows against it, which decides any crowd of near-copies in one round. Long chains would
// need many rounds, so after a few the list of pairs decides the remaining rows, if there is one.

#include "solvers/neighbors/duplicates/groups.hpp"
#include "solvers/neighbors/pair_list.hpp"
#include "solvers/neighbors/spec.hpp"

namespace quinkit::neighbors {

/// `result` must have the keepers and scores of transitive linkage, which are those of the first round. Updates
/// `keeper`, `keeper_score`, `keep`, `kept` and `distant`. Collective.
void apply_direct_linkage(const SharedRows& data, const Groups& groups, const PairList& pairs, const SearchSpec& spec,
                          const Pause& pause, Duplicates& result);

}  // namespace quinkit::neighbors
