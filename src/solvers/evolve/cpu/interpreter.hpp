#pragma once

// Runs each instruction on a whole batch in vectors, so that interpreting costs next to nothing.

#include "solvers/evolve/objective.hpp"

namespace quinkit::evolve::cpu {

std::unique_ptr<Formula> make_formula(Program program);
std::unique_ptr<Formula> make_formula(Fit fit);

/// On the host, in any build. `rows` is [count, variables].
void evaluate(const Program& program, const double* rows, Index count, double* values);

}  // namespace quinkit::evolve::cpu
