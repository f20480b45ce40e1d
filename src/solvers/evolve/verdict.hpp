#pragma once

// What a search says of its result.

#include <algorithm>

#include "core/communicator.hpp"
#include "solvers/evolve/plan.hpp"

namespace quinkit::evolve {

/// Whether two values are the same to six digits. Near 0 they are measured by how far the objective's values `spread`.
inline bool is_level(const Fitness& a, const Fitness& b, double spread) {
  const double size = std::max(std::abs(b.value), std::min(1.0, 1e-3 * spread));
  return a.violation == b.violation && (a.value == b.value || std::abs(a.value - b.value) / size <= 1e-6);
}

inline bool reaches_target(const Plan& plan, const Fitness& fitness) {
  return plan.target && fitness.violation == 0 && fitness.value <= (plan.maximize ? -*plan.target : *plan.target);
}

/// Warns of a result that is infeasible, not finite or still improving. One that is not finite has not converged.
inline void check_result(const Communicator& comm, Result& result, bool was_improving) {
  const bool has_front = !result.front.empty();
  if (result.violation == HUGE_VAL) {
    comm.warn("no candidate had a value other than NaN; check the objective and 'bounds'");
  } else if (result.violation > 0) {
    comm.warn(fmt::format("no candidate met all constraints; '{}' is the one that came nearest",
                          has_front ? "front" : "best"));
  } else if (!has_front && std::isinf(result.value)) {
    result.converged = false;
    comm.warn(
        fmt::format("the best value of the objective is {}; expected a finite one within 'bounds'", result.value));
  } else if (was_improving && !result.converged) {
    comm.warn(fmt::format(
        "the {} was still improving when the budget ran out; raise 'evaluations' or 'generations' to carry on",
        has_front ? "front" : "best value"));
  }
}

}  // namespace quinkit::evolve
