#pragma once

// Minimises a function within bounds, without derivatives, with the same bits on any ranks and threads. A step is one
// generation: some candidates that are evaluated together.
//
// All functions are collective, every rank gives the same problem, and the result is the same on all. The problem is
// copied. They throw InputError for a faulty formula, OptionError, and ObjectiveError if a function throws.

#include <quinkit/solver.hpp>
#include <variant>

namespace quinkit::evolve {

/// Equal ends fix it.
struct Parameter {
  double low = 0;
  double high = 0;
  bool is_integer = false;
  /// It is searched by its logarithm.
  bool is_logarithmic = false;
};

/// The ranks share out the candidates, and each calls its function on the thread that called the solver. NaN counts
/// as the worst value.
using Function = std::function<double(std::span<const double> candidate)>;

/// Several objectives that are computed together; `evaluate` sets all `count` values.
struct Functions {
  Index count = 2;
  std::function<void(std::span<const double> candidate, std::span<double> values)> evaluate;
};

/// One objective for many candidates at once, which lie one after another; `evaluate` sets a value for each.
struct BatchFunction {
  std::function<void(std::span<const double> candidates, std::span<double> values)> evaluate;
};

struct Problem {
  std::vector<Parameter> bounds;
  /// A function, or a formula such as "(x0 - 1)^2 + sin(x1)", which runs on all threads or on the GPU; or several.
  std::variant<Function, std::string, Functions, std::vector<std::string>, BatchFunction> objective;
  /// Formulas, each met when it is at most 0.
  std::vector<std::string> constraints;
  /// What formulas call the parameters; x0, x1 and so on if this is empty.
  std::vector<std::string> names;
};

/// `automatic` combines CMA-ES, local searches and L-SHADE. It is NSGA-II for several objectives, and otherwise L-SHADE
/// alone if `population`, `generations` or `islands` is set.
enum class Algorithm { lshade, de, ga, cmaes, nsga2, automatic };
enum class Strategy { rand_1_bin, best_1_bin, current_to_best_1_bin, rand_2_bin, rand_1_exp };
enum class Selection { tournament, roulette };

struct Options {
  Algorithm algorithm = Algorithm::automatic;
  bool maximize = false;
  /// Of all islands together; chosen from the parameters and the budget if not set.
  std::optional<Index> population;
  /// If neither is set, there are 10,000 evaluations for each parameter. To raise `evaluations` after a restore, set
  /// `population`, which would otherwise change with them.
  std::optional<Index> generations;
  std::optional<Index> evaluations;
  /// Stops when a feasible value reaches this.
  std::optional<double> target;
  /// Stops when all members are feasible and within this of the best value, times its size if that is above 1;
  /// with `automatic`, when searches from several starts agree so well.
  std::optional<double> tolerance;
  /// Candidates that take the first places of the start, one after another.
  std::vector<double> initial;
  /// Ends with a local search, within the same budget; by default with `automatic`.
  std::optional<bool> polish;
  /// For cmaes, learns each parameter's scale but no correlations; by default with more than 200 parameters.
  std::optional<bool> diagonal;

  // For de; `cr` is also for ga.
  Strategy strategy = Strategy::rand_1_bin;
  double f = 0.6;
  double cr = 0.9;
  // For ga.
  Selection selection = Selection::tournament;
  Index tournament_size = 3;

  /// One if not set.
  std::optional<Index> islands;
  /// Generations after which each island sends its best to the next.
  Index migration = 20;
  std::uint64_t seed = 0;

  void check() const;
};

enum class Ending { budget, target, convergence };

struct Result {
  std::vector<double> best;
  /// NaN if no candidate had a value.
  double value = 0;
  /// The sum of what the constraints exceed 0 by there.
  double violation = 0;
  Index evaluations = 0;
  /// The best value after the start, and after each generation.
  std::vector<double> history;
  Ending ending = Ending::budget;
  /// After the start.
  Index generations = 0;
  /// Whether the search that found `best` ran until it made no more progress. A better optimum may lie elsewhere.
  bool converged = false;
  /// With several objectives these take the place of `best`, `value` and `history`: the candidates that no other is
  /// as good as in all objectives, one after another, and their values.
  std::vector<double> front;
  std::vector<double> front_values;
};

Solver<Result> start(const Context& context, const Problem& problem, const Options& options = {});

inline Result minimize(const Context& context, const Problem& problem, const Options& options = {}) {
  return start(context, problem, options).finish();
}

}  // namespace quinkit::evolve
