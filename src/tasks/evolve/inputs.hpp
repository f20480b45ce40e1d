#pragma once

// From a stage's settings to options and an objective.

#include "solvers/evolve/dispatcher.hpp"
#include "solvers/evolve/plan.hpp"
#include "tasks/evolve/fit.hpp"
#include "tasks/evolve/tuned_stage.hpp"

namespace quinkit::evolve {

struct Inputs {
  Plan plan;
  std::vector<std::string> names;
  CompiledObjective objective;
  /// The objective's workers, if they run a stage.
  TunedStage* tuned = nullptr;
  std::optional<FitSample> fit;
  /// Those of several, for their columns.
  std::vector<std::string> objective_names;
  std::string value_name = "value";
};

/// Collective.
Inputs read_inputs(KindOf kind_of, const SourceContext& context, const Settings& settings);

}  // namespace quinkit::evolve
