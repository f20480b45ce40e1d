#pragma once

// A scenario of the Algorithm Selection Library, ASlib: a folder with instances' features, and how algorithms did on
// them.

#include "tasks/bandit/inputs.hpp"

namespace quinkit::bandit {

/// Those that are read.
const std::vector<std::string>& scenario_files();

/// Of its features. Collective.
ArrayOutline outline_scenario(const Communicator& comm, const Settings& stage);

/// Sets the contexts, the feedback, the actions' names, the direction and, unless the stage has its own, the folds.
/// Collective.
void read_scenario(const SourceContext& context, const Settings& stage, Inputs& inputs);

}  // namespace quinkit::bandit
