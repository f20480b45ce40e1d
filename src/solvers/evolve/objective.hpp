#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "core/array.hpp"
#include "solvers/evolve/dispatcher.hpp"
#include "solvers/evolve/program.hpp"

namespace quinkit::evolve {

enum class Builtin { sphere, rastrigin, rosenbrock, ackley, griewank, schwefel };

/// Evaluates candidates where they lie, on the device, without other ranks.
class Formula {
 public:
  virtual ~Formula() = default;
  /// `rows` is [count, genes].
  virtual void evaluate(const double* rows, Index count, double* values) = 0;
};

/// The sum of squared differences between a model and targets over a table's rows.
struct Fit {
  /// Its variables are the genes and then the columns.
  Program model;
  /// [columns + 1, rows], with the targets last.
  std::vector<double> columns;
  Index rows = 0;
};

std::unique_ptr<Formula> make_formula(Builtin builtin, Index genes);
std::unique_ptr<Formula> make_formula(Program program);
std::unique_ptr<Formula> make_formula(Fit fit);

class LeastSquares;

/// Either formulas, or the user's own code, which runs on the host and may be slow.
struct CompiledObjective {
  std::optional<Builtin> builtin;
  /// One for each objective.
  std::vector<std::unique_ptr<Formula>> formulas;
  /// For a fit that is minimised.
  std::shared_ptr<const LeastSquares> squares;
  std::unique_ptr<Dispatcher> dispatcher;
  std::vector<std::unique_ptr<Formula>> constraints;
  /// For one candidate, roughly.
  double operations = 0;
};

}  // namespace quinkit::evolve
