#include "tasks/evolve/inputs.hpp"

#include "core/error.hpp"
#include "core/memory.hpp"
#include "core/text.hpp"
#include "io/source/stage_inputs.hpp"
#include "solvers/evolve/least_squares.hpp"
#include "tasks/evolve/outside/workers.hpp"
#include "tasks/evolve/parameters.hpp"
#include "tasks/evolve/task.hpp"

#include <array>

namespace quinkit::evolve {
namespace {

void check_objective(const Settings& objective) {
  constexpr std::array kinds{"expression", "fit", "library", "command", "python", "stage"};
  if (std::ranges::count_if(kinds, [&](const char* kind) { return objective.has(kind); }) != 1)
    objective.refuse_key(
        "", "needs exactly one of the keys 'expression', 'fit', 'library', 'command', 'python' and 'stage'");
  const bool is_program = objective.has("command") || objective.has("python");
  objective.allow_only_if(objective.has("fit"), {"target", "data"}, "'fit'");
  objective.allow_only_if(objective.has("python"), {"interpreter"}, "'python'");
  objective.allow_only_if(is_program, {"timeout", "objectives"}, "'command' and 'python'");
  objective.allow_only_if(is_program || objective.has("stage"), {"on_failure"}, "'command', 'python' and 'stage'");
  objective.allow_only_if(objective.has("stage"), {"result"}, "'stage'");
  if (objective.has("stage") && !objective.has("result"))
    objective.refuse_key("stage", "needs 'result' beside it, such as mean_reward");
  objective.allow_only_if(is_program || objective.has("library"), {"workers", "depends"},
                          "'command', 'python' and 'library'");
  if (objective.has("fit") && !(objective.has("target") && objective.has("data")))
    objective.refuse_key("fit", "needs 'target' and 'data' beside it");
  if (objective.has("command") && objective.texts("command").empty())
    objective.refuse_key("command", "names no program");
}

std::unique_ptr<Workers> make_workers(const Communicator& comm, const Settings& objective, const Plan& plan) {
  const Index count = objective.has("workers") ? objective.integer("workers") : 1;
  if (objective.has("library")) return make_library_workers(objective.text("library"), count, std::ssize(plan.genes));
  const bool is_python = objective.has("python");
  Command command{objective.texts("command"), objective.node().find(is_python ? "python" : "command")->origin.folder,
                  objective.has("timeout") ? std::optional(objective.seconds("timeout")) : std::nullopt,
                  objective.is("on_failure", "worst"), plan.objectives};
  if (is_python) {
    const auto [file, function] = file_and_function(objective, "python");
    call_python(command, objective.has("interpreter") ? objective.text("interpreter") : "python3", file, function);
  }
  return make_command_workers(comm, std::move(command), count);
}

void read_objective(KindOf kind_of, const SourceContext& context, const Settings& settings, Inputs& inputs) {
  const Index genes = std::ssize(inputs.names);
  CompiledObjective& objective = inputs.objective;
  for (const std::string& text : settings.texts("constraints"))
    objective.constraints.push_back(make_formula(compile_key(settings, "constraints", text, inputs.names)));
  if (!settings.is_map("objective")) {
    objective.builtin = settings.choice<Builtin>("objective");
    objective.formulas.push_back(make_formula(*objective.builtin, genes));
    return;
  }
  const Settings keys = settings.map("objective");
  if (keys.has("expression")) {
    inputs.objective_names = keys.texts("expression");
    for (const std::string& text : inputs.objective_names)
      objective.formulas.push_back(make_formula(compile_key(keys, "expression", text, inputs.names)));
  } else if (keys.has("fit")) {
    auto [fit, sample] = read_fit(context, keys, inputs.names);
    objective.operations = static_cast<double>(fit.rows * (std::ssize(fit.model.instructions) + 1));
    if (!inputs.plan.maximize) objective.squares = std::make_shared<LeastSquares>(context.comm, fit);
    objective.formulas.push_back(make_formula(std::move(fit)));
    inputs.fit = std::move(sample);
  } else if (keys.has("stage")) {
    auto stage =
        std::make_unique<TunedStage>(context, StageTemplate(kind_of, settings), keys.is("on_failure", "worst"));
    inputs.tuned = stage.get();
    inputs.value_name = keys.text("result");
    objective.dispatcher = std::make_unique<Dispatcher>(inputs.tuned->sharers(), std::move(stage), genes, 1, true);
  } else {
    context.comm.together([&] {
      objective.dispatcher = std::make_unique<Dispatcher>(context.comm, make_workers(context.comm, keys, inputs.plan),
                                                          genes, inputs.plan.objectives, is_slow(settings));
    });
    for (Index k = 0; k < inputs.plan.objectives; ++k) inputs.objective_names.push_back(fmt::format("objective {}", k));
  }
}

/// Its columns are found by name if it has a header.
void read_initial(const SourceContext& context, const Settings& settings, Inputs& inputs) {
  Plan& plan = inputs.plan;
  const Dense given = read_dense(context, settings.map("initial"), {.precision = element_of<double>});
  const Index genes = std::ssize(inputs.names);
  const bool is_one_column =
      given.values.width() == 1 && given.values.total_rows() == genes;  // such as an earlier `best`
  const Index width = is_one_column ? genes : given.values.width();
  const std::vector<std::string> header =
      is_one_column || settings.is_list("bounds") ? std::vector<std::string>() : given.values.column_names;
  if (header.empty() && width != genes)
    settings.refuse_key("initial",
                        fmt::format("has {}, but there are {}", counted(width, "column"), counted(genes, "parameter")));
  const std::vector<double> rows = context.comm.gather_all(as_doubles(given.values));
  const Index count = std::ssize(rows) / width;
  if (count > plan.members && plan.algorithm != Algorithm::cmaes)
    settings.refuse_key("initial",
                        fmt::format("has more rows than the population of {}; raise 'population'", plan.members));
  plan.initial.resize(count * genes);
  for (Index gene = 0; gene < genes; ++gene) {
    const std::vector<Index> found = header.empty() ? std::vector{gene} : columns_named(header, inputs.names[gene]);
    if (found.size() != 1)
      settings.refuse_key("initial", fmt::format("has no single column {}; {}", in_quotes(inputs.names[gene]),
                                                 suggest(inputs.names[gene], header)));
    for (Index row = 0; row < count; ++row) {
      const double value = plan.initial[row * genes + gene] = rows[row * width + found.front()];
      if (value >= plan.genes[gene].low && value <= plan.genes[gene].high) continue;
      refuse("{}: {} is outside the 'bounds' of {}; mend one of them", given.place_of(is_one_column ? gene : row),
             value, in_quotes(inputs.names[gene]));
    }
  }
}

bool is_outside(const Settings& settings) {
  return settings.is_map("objective") && !settings.map("objective").has("expression") &&
         !settings.map("objective").has("fit");
}

/// The members, the trials and their copies, L-SHADE's archive, and CMA-ES's matrices.
double population_bytes(const Plan& plan, const Settings& settings, Index ranks) {
  const Index owners = plan.island_count >= ranks && !is_outside(settings) && !plan.is_polished ? ranks : 1;
  const auto genes = static_cast<double>(plan.genes.size());
  const bool has_archive = plan.algorithm == Algorithm::lshade || plan.algorithm == Algorithm::automatic;
  const bool has_matrices = plan.algorithm == Algorithm::cmaes && !plan.is_diagonal();
  const double copies = has_archive ? 6.6 : plan.has_islands() ? 4 : 6;
  return static_cast<double>(divide_up(plan.island_count, owners)) / static_cast<double>(plan.island_count) *
             static_cast<double>(plan.members) * (genes + 4) * 8 * copies +
         (has_matrices ? 64 * genes * genes : 0);
}

Outlines outline_results(const Plan& plan, const std::vector<std::string>& names) {
  const Element real = element_of<double>;
  const Index genes = std::ssize(names);
  Outlines results{{"names", {{genes}, {Element::Kind::text}}}};
  for (const char* name : {"evaluations", "generations", "converged"}) results[name] = {{}, element_of<Index>};
  if (plan.is_constrained) results["violation"] = {{}, real};
  if (plan.objectives > 1) {
    results["front"] = {{plan.members, genes}, real, false, Columns{genes, names}};
    results["front_values"] = {{plan.members, plan.objectives}, real, false};
  } else {
    results["best"] = {{genes}, real};
    results["best_value"] = {{}, real};
    results["history/best"] = {{plan.generations.value_or(1000)}, real, false};
  }
  return results;
}

}  // namespace

TaskOutline outline(KindOf kind_of, const OutlineContext& context, const Settings& settings) {
  const Plan plan = plan_of(settings, 0);
  const std::vector<std::string> names = parameter_names(settings);
  for (const std::string& text : settings.texts("constraints")) compile_key(settings, "constraints", text, names);
  double bytes = population_bytes(plan, settings, context.ranks);
  bool is_lower_bound = false;
  const Element real = element_of<double>;
  Outlines results = outline_results(plan, names);
  if (settings.is_map("objective")) {
    const Settings objective = settings.map("objective");
    check_objective(objective);
    for (const std::string& text : objective.texts("expression")) compile_key(objective, "expression", text, names);
    if (objective.has("python")) file_and_function(objective, "python");
    if (objective.has("data")) {
      const ArrayOutline table = outline_fit(context, objective, names);
      bytes += 3 * table.bytes();
      if (!plan.maximize) results["standard_errors"] = results.at("best");
      const Shape drawn{std::min(table.shape[0], plotted_rows)};
      results["fit/predicted"] = results["fit/observed"] = {drawn, real, false};
      results["fit/rows"] = {drawn, element_of<Index>, false};
      is_lower_bound = table.may_be_wider;
    }
    if (is_slow(settings)) {
      const Index tried = plan.evaluations.value_or(plan.members * (plan.generations.value_or(0) + 1));
      results["history/candidates"] = {{tried, std::ssize(names)}, real, false, Columns{std::ssize(names), names}};
      results["history/values"] = results["history/candidates"].one_per_row(real);
      if (plan.objectives > 1) results["history/values"] = {{tried, plan.objectives}, real, false};
    }
    if (objective.has("stage")) {
      const TaskOutline stage = StageTemplate(kind_of, settings).outline(context);
      // The shapes may depend on the keys that are tuned.
      for (const auto& [name, result] : stage.results)
        results[tuned_prefix + name] = {result.shape, result.element, false};
      bytes += 2 * stage.bytes;  // its inputs are kept beside the copy that a run may change
      is_lower_bound = stage.is_lower_bound;
    }
  }
  if (settings.has("initial")) outline_dense(context.comm, settings.map("initial"), context.earlier);
  return {results, bytes, is_lower_bound};
}

Inputs read_inputs(KindOf kind_of, const SourceContext& context, const Settings& settings) {
  Inputs inputs{plan_of(settings, context.seed, context.version == 1), parameter_names(settings)};
  require_device_memory(context.comm, population_bytes(inputs.plan, settings, context.comm.size()),
                        fmt::format("{}, with a population of {},", settings.where(), inputs.plan.members));
  if (settings.has("initial")) read_initial(context, settings, inputs);
  read_objective(kind_of, context, settings, inputs);
  return inputs;
}

}  // namespace quinkit::evolve
