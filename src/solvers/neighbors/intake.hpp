#pragma once

// From a caller's data to the rows that are searched.

#include <quinkit/neighbors.hpp>

#include "solvers/neighbors/rows.hpp"

namespace quinkit::neighbors {

/// Refuses rows that are malformed or not for this metric. `name` serves if they have none. Collective.
Rows take_rows(const Communicator& comm, Data data, Metric metric, const char* name, bool are_rescaled = false);

/// Batches of rows as one run, in even shares. Collective.
Rows merge_batches(const Communicator& comm, std::vector<Rows> batches);

}  // namespace quinkit::neighbors
