#pragma once

#include <span>

#include "core/communicator.hpp"

namespace quinkit {

/// What a rank takes of its machine.
struct Placement {
  int threads = 1;
  int rank_on_node = 0;
  /// Cores of the machine that no rank there may use, as when mpirun binds each rank to one.
  int unused_cores = 0;
};

/// The context's threads or OMP_NUM_THREADS, if set; otherwise a fair part of the cores that this rank is allowed.
/// Collective.
Placement place_rank(const Communicator& comm);

/// Each core is split evenly among the `users[core]` ranks that are allowed on it.
int fair_threads(std::span<const Index> allowed, std::span<const Index> users);

}  // namespace quinkit
