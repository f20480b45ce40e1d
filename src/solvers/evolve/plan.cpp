#include "solvers/evolve/plan.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace quinkit::evolve {
namespace {

void settle(Gene& gene, const std::string& name) {
  const auto range = [&] { return "the range of " + in_quotes(name); };
  if (!(gene.low <= gene.high && std::max(-gene.low, gene.high) <= 1e300))
    throw OptionError("bounds", range() + " must go from low to high, within 1e300");
  if (gene.is_integer) gene = {std::ceil(gene.low), std::floor(gene.high), true, gene.is_logarithmic};
  if (gene.low > gene.high) throw OptionError("bounds", range() + " holds no whole number; widen it");
  if (gene.is_logarithmic && gene.low <= 0)
    throw OptionError("log_scale", range() + " must be above 0; mend its 'bounds'");
}

Algorithm choose_algorithm(const Plan& plan) {
  const bool is_automatic = plan.algorithm == Algorithm::automatic;
  if (plan.objectives > 1 && !is_automatic && plan.algorithm != Algorithm::nsga2)
    throw OptionError("algorithm", "takes one objective; for several, choose nsga2");
  if (plan.objectives > 1) return Algorithm::nsga2;
  if (plan.algorithm == Algorithm::nsga2)
    throw OptionError("algorithm", "nsga2 needs several objectives: a list of expressions, or 'objectives'");
  const bool is_classic = plan.population || plan.generations || plan.islands || plan.is_version_1;
  return is_automatic && is_classic ? Algorithm::lshade : plan.algorithm;
}

void check_options_apply(const Plan& plan) {
  if (plan.island_count > 1 && !plan.has_islands()) throw OptionError("islands", "are only for lshade, de and ga");
  if (plan.diagonal && plan.algorithm != Algorithm::cmaes) throw OptionError("diagonal", "is only for cmaes");
  const char* const single = plan.target        ? "target"
                             : plan.tolerance   ? "tolerance"
                             : plan.is_polished ? "polish"
                                                : nullptr;
  if (plan.objectives > 1 && single != nullptr) throw OptionError(single, "is only for a single objective");
}

Index usual_population(const Plan& plan) {
  const Index free = std::ranges::count_if(plan.genes, [](const Gene& gene) { return gene.low < gene.high; });
  if (plan.algorithm == Algorithm::cmaes) return usual_offspring(free);
  if (plan.algorithm == Algorithm::nsga2) return std::clamp<Index>(plan.evaluations.value_or(1000) / 10, 4, 100);
  const bool is_fixed = plan.algorithm == Algorithm::de || plan.algorithm == Algorithm::ga;
  return plan.island_count * std::clamp<Index>((is_fixed ? 10 : 18) * free, 30, 2000);
}

Index choose_population(const Plan& plan) {
  const Index fewest = plan.island_count * (plan.algorithm == Algorithm::de   ? parents_of(plan.strategy) + 1
                                            : plan.algorithm == Algorithm::ga ? 2
                                                                              : 4);
  Index usual = usual_population(plan);
  if (plan.evaluations) usual = std::max(fewest, std::min(usual, *plan.evaluations / 4));
  const Index members = plan.population.value_or(usual);
  if (members < fewest)
    throw OptionError("population", fmt::format("must be at least {} for this algorithm and {}", fewest,
                                                counted(plan.island_count, "island")));
  if (plan.evaluations && *plan.evaluations < members)
    throw OptionError("evaluations",
                      fmt::format("are fewer than the population of {}; raise them, or lower 'population'", members));
  return members;
}

void check_initial(const Plan& plan) {
  const Index genes = std::ssize(plan.genes);
  if (std::ssize(plan.initial) % genes != 0) throw OptionError("initial", "must have whole candidates");
  if (plan.algorithm != Algorithm::cmaes && std::ssize(plan.initial) / genes > plan.members)
    throw OptionError("initial", fmt::format("has more candidates than the population of {}", plan.members));
  for (Index at = 0; at < std::ssize(plan.initial); ++at) {
    if (plan.initial[at] >= plan.genes[at % genes].low && plan.initial[at] <= plan.genes[at % genes].high) continue;
    throw OptionError("initial", fmt::format("candidate {} is outside the bounds", at / genes));
  }
}

}  // namespace

void Options::check() const {
  population_range.check(population);
  generations_range.check(generations);
  evaluations_range.check(evaluations);
  target_range.check(target);
  tolerance_range.check(tolerance);
  f_range.check(f);
  cr_range.check(cr);
  tournament_size_range.check(tournament_size);
  islands_range.check(islands);
  migration_range.check(migration);
}

double Plan::spent(Index generation, Index evaluated) const {
  const auto share_of = [](Index done, std::optional<Index> limit) {
    return limit ? static_cast<double>(done) / static_cast<double>(std::max<Index>(*limit, 1)) : 0;
  };
  return std::max(share_of(generation, generations), share_of(evaluated, evaluations));
}

Plan make_plan(std::vector<Gene> genes, const std::vector<std::string>& names, const Options& options, Traits traits) {
  options.check();
  if (genes.empty() || names.size() != genes.size())
    throw OptionError("bounds", "must have one range for each name, and at least one");
  for (std::size_t at = 0; at < genes.size(); ++at) settle(genes[at], names[at]);
  Plan plan{options, traits, std::move(genes)};
  plan.island_count = plan.islands.value_or(1);
  plan.algorithm = choose_algorithm(plan);
  const bool is_automatic = plan.algorithm == Algorithm::automatic;
  plan.is_polished = plan.polish.value_or(is_automatic);
  plan.ends_on_agreement = is_automatic && (plan.tolerance || (plan.is_slow && !plan.evaluations && !plan.target));
  check_options_apply(plan);
  if (!plan.generations && !plan.evaluations)
    plan.evaluations = std::max((plan.is_slow ? 200 : 10'000) * std::ssize(plan.genes),
                                10 * plan.population.value_or(6 * plan.island_count));
  plan.members = choose_population(plan);
  check_initial(plan);
  return plan;
}

Index usual_offspring(Index free) { return 4 + static_cast<Index>(3 * std::log(std::max<Index>(free, 1))); }

std::vector<std::string> numbered_names(Index count) {
  std::vector<std::string> names(count);
  for (Index at = 0; at < count; ++at) names[at] = fmt::format("x{}", at);
  return names;
}

}  // namespace quinkit::evolve
