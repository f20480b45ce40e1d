#pragma once

// From a stage's settings to options, rows and a model to start from.

#include "io/source/dense.hpp"
#include "solvers/bandit/known_rewards.hpp"
#include "tasks/bandit/saved_model.hpp"

namespace quinkit::bandit {

struct Inputs {
  Options options;
  Dense contexts;
  std::optional<KnownRewards> feedback;
  std::optional<Array> allowed;
  /// If they are given row by row.
  std::optional<Array> folds;
  /// What a scenario's rewards are.
  std::string measure;
  std::vector<std::string> action_names;
  Model model;
  std::optional<Imported> imported;
  /// Those that reading already gives.
  Arrays results;
};

/// Collective.
Inputs read_inputs(const SourceContext& context, const Settings& settings);

}  // namespace quinkit::bandit
