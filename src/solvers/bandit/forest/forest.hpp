#pragma once

#include "core/communicator.hpp"
#include "core/random.hpp"
#include "solvers/bandit/forest/training.hpp"

namespace quinkit::bandit {

/// The rows of one forest, which every rank has, and its random numbers.
struct Fit {
  Examples examples;
  RandomStream random;
};

/// Each forest takes the trees of `earlier` that its own rows' share of all does not replace. The ranks share out the
/// forests and their trees, and all get them all. Collective, and interruptible.
std::vector<Forest> grow_forests(const Communicator& comm, const std::vector<Fit>& fits, const Model& earlier,
                                 Index trees, bool explores);

/// Refuses one in which a kernel would lose its way.
void check_forest(const Model& model);

}  // namespace quinkit::bandit
