#include "tasks/evolve/parameters.hpp"

#include <fmt/format.h>

#include "config/scalars.hpp"
#include "core/text.hpp"
#include "io/source/reading.hpp"
#include "tasks/solver_task.hpp"

namespace quinkit::evolve {
namespace {

bool has_objective(const Settings& stage, const char* kind) {
  return stage.is_map("objective") && stage.map("objective").has(kind);
}

/// Those that `integers` lists, and a tuned stage's keys that take only whole numbers.
std::vector<std::string> integer_names(const Settings& stage) {
  std::vector<std::string> names = stage.texts("integers");
  if (!has_objective(stage, "stage")) return names;
  for (const std::string& name : parameter_names(stage)) {
    const Keys* keys = &stage.map("objective").map("stage").keys();
    for (const std::string& part : split(name, '.')) {
      const Key* const key = keys != nullptr ? find_key(*keys, part) : nullptr;
      if (key != nullptr && key->type == Key::Type::integer) names.push_back(name);
      keys = key != nullptr ? key->children : nullptr;
    }
  }
  return names;
}

std::vector<Gene> genes_of(const Settings& stage) {
  const std::vector<std::string> names = parameter_names(stage);
  const Node& bounds = *stage.node().find("bounds");
  std::vector<Gene> genes(names.size());
  for (std::size_t at = 0; at < genes.size(); ++at) {
    const std::vector<Node>& ends = (stage.is_list("bounds") ? bounds : bounds.children[at]).children;
    genes[at] = {parse_real(ends[0].text).value_or(0), parse_real(ends[1].text).value_or(0)};
  }
  const auto gene_named = [&](const char* key, const std::string& name) -> Gene& {
    const auto found = std::ranges::find(names, name);
    if (found == names.end())
      stage.refuse_key(key, fmt::format("{} is not in 'bounds'; {}", in_quotes(name), suggest(name, names)));
    return genes[found - names.begin()];
  };
  for (const std::string& name : integer_names(stage)) gene_named("integers", name).is_integer = true;
  for (const std::string& name : stage.texts("log_scale")) gene_named("log_scale", name).is_logarithmic = true;
  return genes;
}

Index objective_count(const Settings& stage) {
  if (!stage.is_map("objective")) return 1;
  const Settings objective = stage.map("objective");
  if (!objective.has("expression")) return objective.optional_integer("objectives").value_or(1);
  const Index count = std::ssize(objective.texts("expression"));
  if (count < 1 || count > most_objectives)
    objective.refuse_key("expression", fmt::format("must have from 1 to {} formulas", most_objectives));
  return count;
}

std::optional<bool> optional_truth(const Settings& stage, const char* name) {
  return stage.has(name) ? std::optional(stage.truth(name)) : std::nullopt;
}

void check_keys(const Settings& stage, Algorithm algorithm) {
  stage.allow_only_if(algorithm == Algorithm::de, {"strategy", "f"}, "'algorithm: de'");
  stage.allow_only_if(algorithm == Algorithm::de || algorithm == Algorithm::ga, {"cr"}, "'algorithm: de' or 'ga'");
  stage.allow_only_if(algorithm == Algorithm::ga, {"selection", "tournament_size"}, "'algorithm: ga'");
}

}  // namespace

std::vector<std::string> parameter_names(const Settings& stage) {
  std::vector<std::string> names;
  if (stage.is_list("bounds")) {
    if (!stage.has("dimensions"))
      stage.refuse_key("bounds", "is one range, so 'dimensions' is needed; or name each, as in {x: [0, 1]}");
    return numbered_names(stage.integer("dimensions"));
  }
  for (const Node& entry : stage.node().find("bounds")->children) {
    check_utf8(entry.name, [&] { return entry.origin.place; });
    names.push_back(entry.name);
  }
  if (stage.has("dimensions") && stage.integer("dimensions") != std::ssize(names))
    stage.refuse_key("dimensions", fmt::format("differs from the {} in 'bounds'; remove it",
                                               counted(std::ssize(names), "parameter")));
  return names;
}

bool is_slow(const Settings& stage) {
  return has_objective(stage, "command") || has_objective(stage, "python") || has_objective(stage, "stage");
}

Plan plan_of(const Settings& stage, std::uint64_t seed, bool is_version_1) {
  const auto algorithm = stage.choice<Algorithm>("algorithm");
  const Options options{.algorithm = algorithm,
                        .maximize = stage.truth("maximize"),
                        .population = stage.optional_integer("population"),
                        .generations = stage.optional_integer("generations"),
                        .evaluations = stage.optional_integer("evaluations"),
                        .target = stage.optional_real("target"),
                        .tolerance = stage.optional_real("tolerance"),
                        .polish = optional_truth(stage, "polish"),
                        .diagonal = optional_truth(stage, "diagonal"),
                        .strategy = stage.choice<Strategy>("strategy"),
                        .f = stage.real("f"),
                        .cr = stage.real("cr"),
                        .selection = stage.choice<Selection>("selection"),
                        .tournament_size = stage.integer("tournament_size"),
                        .islands = stage.optional_integer("islands"),
                        .migration = stage.integer("migration"),
                        .seed = seed};
  check_keys(stage, algorithm);
  const Traits traits{!stage.texts("constraints").empty(), is_slow(stage), objective_count(stage), is_version_1};
  return blaming_keys(stage, [&] { return make_plan(genes_of(stage), parameter_names(stage), options, traits); });
}

}  // namespace quinkit::evolve
