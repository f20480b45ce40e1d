#pragma once

#include "solvers/evolve/domain.hpp"
#include "solvers/evolve/objective.hpp"

namespace quinkit::evolve {

/// A fit's exact derivatives, on the host. Its functions are collective, and take parameters as the objective does.
class LeastSquares {
 public:
  LeastSquares(Communicator comm, Fit fit) : comm_(std::move(comm)), fit_(std::move(fit)) {}

  /// The triangular factor of [J r]: the derivatives by the `chosen` parameters, and the residuals.
  std::vector<double> linearise(const std::vector<double>& parameters, const std::vector<int>& chosen) const;

  /// They are 0 for a fixed parameter, NaN for an integer, and infinite for one that the data do not determine.
  std::vector<double> standard_errors(const std::vector<double>& parameters, const Domain& domain) const;

 private:
  Communicator comm_;
  Fit fit_;
};

}  // namespace quinkit::evolve
