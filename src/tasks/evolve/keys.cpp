#include "io/source/stage_inputs.hpp"
#include "solvers/evolve/plan.hpp"
#include "tasks/evolve/parameters.hpp"
#include "tasks/evolve/task.hpp"

namespace quinkit::evolve {
namespace {

using Type = Key::Type;
using Change = Key::Change;

const Keys& objective_keys(KindOf kind_of) {
  static const Keys keys{
      {.name = "expression",
       .help = "A formula of the names in bounds, or one for each of several objectives",
       .list = true},
      {.name = "fit",
       .help = "A model of the names in bounds and the columns of data, whose squared residuals are summed; a name "
               "with blanks or signs stands in `backticks`"},
      {.name = "target", .help = "With fit, what the model should equal: a column, or a formula of columns"},
      source_key("data", "With fit, a table with a header"),
      {.name = "library",
       .type = Type::path,
       .help = "A shared library that exports quinkit_objective_v1",
       .change = Change::harmless,
       .names_files = true},
      {.name = "command",
       .help = "A program and its arguments; it reads a candidate a line, and writes a value a line",
       .list = true,
       .is_command = true},
      {.name = "python",
       .type = Type::path,
       .help = "A Python file and, after a colon, its function of one NumPy vector",
       .type_name = function_type,
       .change = Change::harmless},
      {.name = "interpreter",
       .help = "With python, the program that runs it (python3 if not set)",
       .change = Change::harmless},
      {.name = "objectives",
       .type = Type::integer,
       .help = "With command or python, how many values each candidate has (1 if not set)",
       .minimum = 1,
       .maximum = most_objectives},
      {.name = "stage",
       .type = Type::map,
       .help = "A stage's keys; those that bounds names, with dots for nested ones, are tuned",
       .stage_keys = [kind_of](const Node& stage, const std::string& where) -> const Keys& {
         return kind_of(stage, where).keys;
       }},
      {.name = "result", .help = "With stage, which of its single numbers is the value"},
      {.name = "workers",
       .type = Type::integer,
       .help = "How many copies of the command or of Python, or calls of the library, each rank runs at once (1 if not "
               "set)",
       .minimum = 1,
       .maximum = 500,
       .change = Change::harmless},
      {.name = "timeout",
       .type = Type::duration,
       .help = "How long the command or the Python function may take for one candidate",
       .change = Change::harmless},
      {.name = "on_failure",
       .type = Type::choice,
       .help = "What follows a crash, a time-out or garbage from the command or Python, or an error in the stage (stop "
               "if not set)",
       .choices = {"stop", "worst"},
       .change = Change::harmless},
      {.name = "depends",
       .type = Type::path,
       .help = "Further files whose change makes the earlier values of a command, a library or Python stale",
       .list = true,
       .change = Change::harmless,
       .names_files = true},
  };
  return keys;
}

Keys keys(KindOf kind_of) {
  const Options usual;
  return {
      task_key(),
      {.name = "objective",
       .type = Type::map,
       .help = "What to minimise: a built-in function, or a map with one of expression, fit, library, command, python "
               "and stage",
       .required = true,
       .choices = {"sphere", "rastrigin", "rosenbrock", "ackley", "griewank", "schwefel"},
       .children = &objective_keys(kind_of)},
      {.name = "bounds", .type = Type::ranges, .help = "Each parameter's range; equal ends fix it", .required = true},
      {.name = "dimensions",
       .type = Type::integer,
       .help = "With one range in bounds, how many parameters; they are named x0, x1 and so on",
       .minimum = 1,
       .maximum = 1e6},
      {.name = "integers",
       .help = "The parameters that are whole numbers, beside a tuned stage's keys that take no others",
       .list = true},
      {.name = "log_scale", .help = "The parameters that are searched by their logarithm", .list = true},
      {.name = "constraints", .help = "Formulas of the parameters, each met when it is at most 0", .list = true},
      truth_key("maximize", usual.maximize, "Looks for the highest value"),
      source_key("initial", "Candidates to start from, a row each; a Latin hypercube fills the rest"),
      choice_key(
          "algorithm", {"lshade", "de", "ga", "cmaes", "nsga2", "auto"}, usual.algorithm,
          "L-SHADE, classic differential evolution, a genetic algorithm, CMA-ES or NSGA-II; auto combines several, "
          "but is lshade if population, generations or islands is set"),
      {.name = "polish",
       .type = Type::truth,
       .help = "Ends with a local search, within the same budget (if not set, only auto does)"},
      {.name = "diagonal",
       .type = Type::truth,
       .help = "For cmaes, learns scales but no correlations (if not set, with more than 200 parameters)"},
      option_key(population_range, usual.population,
                 "Of all islands together (if not set, 18 for each free parameter with lshade and 10 with de or ga, "
                 "from 30 to "
                 "2000 an island; 4 + 3 ln D at first with cmaes; 100 with nsga2)"),
      option_key(generations_range, usual.generations, "At most this many after the start", Change::extends),
      option_key(evaluations_range, usual.evaluations,
                 "At most this many (if neither limit is set, 10,000 for each parameter, or 200 with a command, Python "
                 "or a stage)",
                 Change::extends),
      option_key(target_range, usual.target, "Stops when a feasible value reaches this"),
      option_key(tolerance_range, usual.tolerance,
                 "Stops when all members are feasible and within this of the best value, times its size if that is "
                 "above 1; with auto, when two searches agree so well"),
      choice_key("strategy", {"rand/1/bin", "best/1/bin", "current-to-best/1/bin", "rand/2/bin", "rand/1/exp"},
                 usual.strategy, "For de, how a trial vector is made"),
      option_key(f_range, usual.f, "For de, the weight of a difference"),
      option_key(cr_range, usual.cr, "The chance of crossover: of a gene for de, and of a child for ga"),
      choice_key("selection", {"tournament", "roulette"}, usual.selection, "For ga, how parents are drawn"),
      option_key(tournament_size_range, usual.tournament_size, "For ga, the members in a tournament"),
      option_key(islands_range, std::optional<Index>(), "Populations that evolve apart (if not set, 1)"),
      option_key(migration_range, usual.migration, "Generations after which each island sends its best to the next"),
  };
}

TextMap get_default_limits(const Settings& stage) {
  if (stage.has("generations")) return {};
  return {{"evaluations", std::to_string(plan_of(stage.without("evaluations"), 0).evaluations.value())}};
}

}  // namespace

const TaskKind& kind(KindOf kind_of) {
  static const TaskKind task{
      .name = "evolve",
      .help = "Finds the parameters that minimise an objective, without derivatives",
      .step = "generation",
      .keys = keys(kind_of),
      .results =
          {{"best", "[D], in the order of bounds"},
           {"names", "[D], the parameters"},
           {"best_value", "The objective there; NaN if no candidate had a value"},
           {"converged", "1 if the search that found the result ran until it made no more progress, and else 0"},
           {"standard_errors",
            "With fit, [D]; 0 for a fixed parameter, NaN for an integer, and inf for one that the data do not "
            "determine"},
           {"front",
            "With several objectives, in place of best: [m, D], the candidates that no other is as good as in all"},
           {"front_values", "[m, objectives], their values"},
           {"violation", "With constraints, the sum of what they exceed 0 by there"},
           {"evaluations", "How many candidates were tried"},
           {"generations", "After the start"},
           {"history/best", "[generations + 1], the value of the best candidate so far"},
           {"history/candidates",
            "With a command, Python or a stage, [evaluations, D]; history/values has their values"},
           {"tuned/NAME", "With a stage, each of its results at best"},
           {"fit/predicted",
            "With fit, the model at best for up to 2000 random rows; beside it fit/rows, and with store_samples "
            "fit/observed and, if "
            "the model reads one column, fit/column"}},
      .outline = std::bind_front(outline, kind_of),
      .load = std::bind_front(load, kind_of),
      .illustrate = std::bind_front(illustrate, kind_of),
      .get_default_limits = get_default_limits};
  return task;
}

}  // namespace quinkit::evolve
