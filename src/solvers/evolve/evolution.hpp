#pragma once

#include "solvers/evolve/objective.hpp"
#include "solvers/evolve/plan.hpp"

namespace quinkit::evolve {

/// For an objective of any kind. The first step evaluates the start. Collective.
Solver<Result> start_evolution(const Communicator& comm, Plan plan, CompiledObjective objective);

/// What that is for several objectives, and for one method after another.
Solver<Result> start_nsga2(const Communicator& comm, Plan plan, CompiledObjective objective);
Solver<Result> start_search(const Communicator& comm, Plan plan, CompiledObjective objective);

}  // namespace quinkit::evolve
