#pragma once

#include "config/settings.hpp"
#include "solvers/evolve/plan.hpp"

namespace quinkit::evolve {

std::vector<std::string> parameter_names(const Settings& stage);

/// All but the initial candidates. Refuses settings that do not go together.
Plan plan_of(const Settings& stage, std::uint64_t seed, bool is_version_1 = false);

/// Whether the objective is a command, Python or a stage, whose values are all kept.
bool is_slow(const Settings& stage);

inline constexpr Index most_objectives = 100;

}  // namespace quinkit::evolve
