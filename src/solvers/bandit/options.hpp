#pragma once

#include <quinkit/bandit.hpp>

#include "core/option_range.hpp"
#include "core/partition.hpp"

namespace quinkit::bandit {

inline constexpr OptionRange alpha_range{"alpha", 0, 1e15};
inline constexpr OptionRange ridge_range{"ridge", 1e-15, 1e15};
inline constexpr OptionRange batch_range{"batch", 1, 1e15};
inline constexpr OptionRange discount_range{"discount", 1e-6, 1};
inline constexpr OptionRange folds_range{"folds", 2, 1e4};
inline constexpr OptionRange top_range{"top", 1, 1e5};
inline constexpr OptionRange trees_range{"trees", 1, 1e4};

inline constexpr double largest_reward = 1e18;
inline constexpr Index most_forest_actions = 4096;
/// By which a row of probabilities may miss 1, as it may have been rounded.
inline constexpr double probability_slack = 0.02;
inline constexpr double least_propensity = 1e-100;

inline void check_for_labels(const Options& options) {
  if (options.minimize)
    throw OptionError("minimize", "has no use with labels, and a model of costs cannot learn from them");
}

/// Whether one A serves all actions while these options learn.
inline bool shares_gram(const Options& options, bool has_mask) {
  return options.policy == Policy::linucb_shared || (options.full_feedback && !has_mask);
}

}  // namespace quinkit::bandit
