#pragma once

#include "solvers/evolve/objective.hpp"

namespace quinkit::evolve {

/// An expression is a fit without rows.
std::unique_ptr<Formula> interpret_on_device(const Fit& fit);

}  // namespace quinkit::evolve
