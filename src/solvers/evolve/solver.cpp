#include <fmt/ranges.h>
#include <quinkit/evolve.hpp>

#include "core/text.hpp"
#include "solvers/evolve/evolution.hpp"

namespace quinkit::evolve {
namespace {

/// One worker, which is the calling thread.
class FunctionWorkers final : public Workers {
 public:
  /// With `at_once`, a call takes all the candidates that the worker is given.
  FunctionWorkers(Functions functions, Index genes, bool at_once)
      : functions_(std::move(functions)), genes_(genes), at_once_(at_once) {}

  Index idle() const override { return rows_.empty() ? 1 : 0; }
  bool takes_batches() const override { return true; }

  void start(Index first, std::span<const double> rows) override {
    next_ = first;
    rows_ = rows;
  }

  std::vector<Finished> wait(double seconds, std::string& failure) override {
    std::vector<Finished> finished;
    const Index count = at_once_ ? std::ssize(rows_) / genes_ : 1;
    std::vector<double> values(count * functions_.count);
    try {
      for (const Stopwatch running; !rows_.empty() && (finished.empty() || running.seconds() < seconds);
           next_ += count) {
        std::ranges::fill(values, NAN);
        functions_.evaluate(rows_.first(count * genes_), values);
        for (Index at = 0; at < std::ssize(values); ++at)
          finished.push_back({next_ + at / functions_.count, values[at]});
        rows_ = rows_.subspan(count * genes_);
      }
    } catch (const std::exception& error) {
      failure = fmt::format("the objective threw {} [{}]: {}", at_once_ ? "for the batch that starts with" : "at",
                            fmt::join(rows_.first(genes_), ", "), error.what());
    }
    return finished;
  }

  std::vector<Finished> abandon() override {
    rows_ = {};
    return {};
  }

 private:
  Functions functions_;
  Index genes_;
  bool at_once_;
  Index next_ = 0;
  std::span<const double> rows_;
};

std::unique_ptr<Formula> formula_of(const std::string& text, const std::vector<std::string>& names) {
  try {
    return make_formula(compile(text, names));
  } catch (const ExpressionFault& fault) {
    refuse("the formula {}, at byte {}: {}", in_quotes(text), fault.position, fault.problem);
  }
}

/// Without `evaluate`, if the objective is formulas.
Functions functions_of(const Problem& problem) {
  if (const auto* const several = std::get_if<Functions>(&problem.objective)) return *several;
  if (const auto* const batch = std::get_if<BatchFunction>(&problem.objective)) return {1, batch->evaluate};
  const auto* const one = std::get_if<Function>(&problem.objective);
  if (one == nullptr || !*one) return {};
  return {1, [function = *one](std::span<const double> candidate, std::span<double> values) {
            values[0] = function(candidate);
          }};
}

std::vector<std::string> formulas_of(const Problem& problem) {
  if (const auto* const one = std::get_if<std::string>(&problem.objective)) return {*one};
  const auto* const several = std::get_if<std::vector<std::string>>(&problem.objective);
  return several != nullptr ? *several : std::vector<std::string>();
}

}  // namespace

Solver<Result> start(const Context& context, const Problem& problem, const Options& options) {
  const Communicator& comm = Access::comm(context);
  const Region region(comm, "quinkit::evolve::compile");
  const Index genes = std::ssize(problem.bounds);
  const std::vector<std::string> names = problem.names.empty() ? numbered_names(genes) : problem.names;
  const Functions functions = functions_of(problem);
  const std::vector<std::string> formulas = formulas_of(problem);
  const Index objectives = functions.evaluate ? functions.count : std::ssize(formulas);
  if (objectives < 1) refuse("the problem has no objective");
  Plan plan = make_plan(problem.bounds, names, options,
                        {.is_constrained = !problem.constraints.empty(), .objectives = objectives});
  CompiledObjective objective;
  for (const std::string& text : problem.constraints) objective.constraints.push_back(formula_of(text, names));
  for (const std::string& text : formulas) objective.formulas.push_back(formula_of(text, names));
  if (functions.evaluate) {
    const bool at_once = std::holds_alternative<BatchFunction>(problem.objective);
    objective.dispatcher = std::make_unique<Dispatcher>(
        comm, std::make_unique<FunctionWorkers>(functions, genes, at_once), genes, objectives, false);
  }
  return start_evolution(comm, std::move(plan), std::move(objective));
}

}  // namespace quinkit::evolve
