#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <quinkit/evolve.hpp>
#include <vector>

#include "core/option_range.hpp"
#include "core/partition.hpp"

namespace quinkit::evolve {

inline constexpr OptionRange population_range{"population", 1, 5e8};
inline constexpr OptionRange generations_range{"generations", 0, 1e9};
inline constexpr OptionRange evaluations_range{"evaluations", 1, 1e18};
inline constexpr OptionRange target_range{"target"};
inline constexpr OptionRange tolerance_range{"tolerance", 0};
inline constexpr OptionRange f_range{"f", 0, 2};
inline constexpr OptionRange cr_range{"cr", 0, 1};
inline constexpr OptionRange tournament_size_range{"tournament_size", 1, 1000};
inline constexpr OptionRange islands_range{"islands", 1, 1e5};
inline constexpr OptionRange migration_range{"migration", 1};

/// Other members that a trial vector is made of.
QUINKIT_PORTABLE int parents_of(Strategy strategy) {
  if (strategy == Strategy::rand_2_bin) return 5;
  return strategy == Strategy::rand_1_bin || strategy == Strategy::rand_1_exp ? 3 : 2;
}

using Gene = Parameter;

/// What a plan needs to know of the problem, beside its parameters.
struct Traits {
  bool is_constrained = false;
  /// It gets a smaller budget.
  bool is_slow = false;
  Index objectives = 1;
  /// A run that format version 1 began goes on as it would have: by L-SHADE, whose terminal rate can be overwritten.
  bool is_version_1 = false;
};

/// Options with all that they leave open settled.
struct Plan : Options, Traits {
  std::vector<Gene> genes;
  /// The population.
  Index members = 0;
  Index island_count = 1;
  bool is_polished = false;
  /// Whether `automatic` ends once searches from several starts agree, or spends the whole budget.
  bool ends_on_agreement = false;

  /// More than any run reaches.
  static constexpr Index unlimited = Index{1} << 60;

  Index budget() const { return evaluations.value_or(unlimited); }
  bool has_islands() const { return algorithm <= Algorithm::ga; }
  bool is_diagonal() const { return diagonal.value_or(genes.size() > 200); }
  bool migrates_after(Index generation) const {
    return island_count > 1 && generation > 0 && generation % migration == 0;
  }
  /// The share of the budget that so many generations and evaluations are.
  double spent(Index generation, Index evaluated) const;
};

/// Throws OptionError.
Plan make_plan(std::vector<Gene> genes, const std::vector<std::string>& names, const Options& options, Traits traits);

/// CMA-ES's usual population for so many free parameters.
Index usual_offspring(Index free);

/// x0, x1 and so on.
std::vector<std::string> numbered_names(Index count);

/// How good a candidate is; the value is negated when maximising.
struct Fitness {
  /// The sum of what the constraints exceed 0 by. It is infinite for a value of NaN, which makes that the worst.
  double violation;
  double value;

  QUINKIT_PORTABLE static Fitness of(double value, double violation) {
    return value == value && violation == violation ? Fitness{violation, value} : Fitness{HUGE_VAL, HUGE_VAL};
  }
  /// The feasible beat the infeasible, and those are compared by their violation.
  QUINKIT_PORTABLE bool beats(const Fitness& other) const {
    return violation != other.violation ? violation < other.violation : value < other.value;
  }
  /// As the objective gave it.
  double reported(bool maximize) const { return violation == HUGE_VAL ? NAN : maximize ? -value : value; }
};

/// Candidates on the device, with room for their fitness.
struct Trials {
  double* rows;
  Fitness* fitness;
  Index count;
};

}  // namespace quinkit::evolve
