#pragma once

#include <cmath>
#include <optional>

#include "core/array.hpp"
#include "solvers/bandit/options.hpp"

namespace quinkit::bandit {

/// The rewards that are known for this rank's rows.
struct KnownRewards {
  enum class Kind { labels, table, logged };

  Kind kind = Kind::labels;
  /// The right class or the logged action; -1 for a row with no feedback.
  Array actions;
  /// [rows, actions] of a table, with NaN for a row with no feedback; or the logged ones. Both float64.
  Array rewards;
  std::optional<Array> propensities;
  /// [rows, actions], of the policy to value.
  std::optional<Array> target;

  bool knows(Index row) const {
    return kind == Kind::table ? !std::isnan(rewards.data<double>()[row * rewards.width()]) : action(row) >= 0;
  }
  Action action(Index row) const { return actions.data<Action>()[row]; }
  /// For logged data, only the logged action may be asked about.
  double reward(Index row, Action played) const {
    if (kind == Kind::labels) return played == action(row) ? 1 : 0;
    return rewards.data<double>()[kind == Kind::table ? row * rewards.width() + played : row];
  }

  /// Those that this kind has.
  std::vector<Array*> arrays() {
    if (propensities && target) return {&actions, &rewards, &*propensities, &*target};
    if (propensities) return {&actions, &rewards, &*propensities};
    if (kind == Kind::logged) return {&actions, &rewards};
    return {kind == Kind::labels ? &actions : &rewards};
  }
};

}  // namespace quinkit::bandit
