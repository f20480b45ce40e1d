#pragma once

// Models in result files, and imported ones.

#include "io/source/dense.hpp"
#include "solvers/bandit/options.hpp"

namespace quinkit::bandit {

struct Imported {
  Dense weights;
  Dense a_inverse;
};

struct SavedModel {
  /// Only its sizes, if it is to be imported.
  Model model;
  std::optional<Imported> imported;
  /// None if an imported model has no keys.
  std::vector<std::string> action_names;
  /// How a stage's contexts were treated.
  std::optional<Encoding> encoding;
};

/// Sets the options that a saved stage settles. Collective.
SavedModel read_model(const SourceContext& context, const Settings& stage, Options& options);

/// `encoding` is the contexts'.
void save_model(const Model& model, const Options& options, const std::vector<std::string>& action_names,
                const Encoding& encoding, Arrays& results);

/// The names of the policies, in the order of their enumeration.
const std::vector<std::string>& policy_names();

}  // namespace quinkit::bandit
