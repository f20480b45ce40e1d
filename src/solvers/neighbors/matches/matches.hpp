#pragma once

#include <quinkit/neighbors.hpp>

#include "solvers/neighbors/rows.hpp"

namespace quinkit::neighbors {

/// Sets pass an index of the queries, a block of rows in each step. For vectors a step is a block of queries.
Solver<Matches> find_matches(std::shared_ptr<const SharedRows> data, std::unique_ptr<SharedRows> queries, Metric metric,
                             double threshold, const Options& options);

}  // namespace quinkit::neighbors
