#include "solvers/evolve/builtins.hpp"
#include "solvers/evolve/cpu/interpreter.hpp"
#include "solvers/evolve/device_interpreter.hpp"

namespace quinkit::evolve {
namespace {

struct EvaluateBuiltin {
  Builtin function;
  const double* rows;
  int genes;
  double* values;

  KOKKOS_FUNCTION void operator()(Index item, Warp warp, Scratch /*scratch*/) const {
    values[item] = builtin_value(function, warp, rows + item * genes, genes);
  }
};

class BuiltinFormula final : public Formula {
 public:
  BuiltinFormula(Builtin function, Index genes) : function_(function), genes_(static_cast<int>(genes)) {}

  void evaluate(const double* rows, Index count, double* values) override {
    each_row("quinkit::evolve::builtin", count, genes_, EvaluateBuiltin{function_, rows, genes_, values});
  }

 private:
  Builtin function_;
  int genes_;
};

}  // namespace

std::unique_ptr<Formula> make_formula(Builtin builtin, Index genes) {
  return std::make_unique<BuiltinFormula>(builtin, genes);
}

std::unique_ptr<Formula> make_formula(Program program) {
  if (is_host<Device>) return cpu::make_formula(std::move(program));
  return interpret_on_device(Fit{std::move(program)});
}

std::unique_ptr<Formula> make_formula(Fit fit) {
  if (is_host<Device>) return cpu::make_formula(std::move(fit));
  return interpret_on_device(fit);
}

}  // namespace quinkit::evolve
