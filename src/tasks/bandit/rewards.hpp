#pragma once

// Reads a stage's feedback and its mask, row for row with its contexts.

#include "io/source/dense.hpp"
#include "solvers/bandit/known_rewards.hpp"

namespace quinkit::bandit {

/// `action_names` are a model's, or else empty and set from the feedback. Adds what a join left over to `results`.
/// Collective.
std::optional<KnownRewards> read_feedback(const SourceContext& context, const Settings& stage,
                                          const RowOrigin& contexts, std::vector<std::string>& action_names,
                                          Arrays& results);

/// [rows, words], a bit for each action. Collective.
Array read_allowed(const SourceContext& context, const Settings& source, const RowOrigin& contexts,
                   const std::vector<std::string>& action_names);

std::vector<std::string> numbered_names(Index count);

}  // namespace quinkit::bandit
