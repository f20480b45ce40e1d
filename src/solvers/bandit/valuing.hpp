#pragma once

// What the estimates from logged data need to know of a row, from the model that chose for it.

#include "solvers/bandit/known_rewards.hpp"
#include "solvers/bandit/scoring.hpp"

namespace quinkit::bandit {

struct Valued {
  /// With which the policy takes the logged action.
  double probability;
  /// The reward that the model expects of the policy, and of the logged action.
  double expected;
  double expected_logged;
};

/// An action's score is normal with this mean and deviation, before costs are turned back.
template <class T>
struct ActionScore {
  T mean;
  T deviation;
  /// As it was drawn.
  T score;
};

/// The chance that `action` draws the highest score: over evenly spaced quantiles of its own draw, which start at a
/// random place so that there is no bias.
template <class T, class Scores>
double chance_of_highest(const Scoring<T>& job, Index row, Action action, const Scores& scores) {
  constexpr int bits = 5;
  thread_local std::vector<ActionScore<T>> others;
  others.clear();
  for (Action other = 0; other < job.actions; ++other) {
    if (other != action && job.allows(row, other)) others.push_back(scores(other));
  }
  const ActionScore<T> own = scores(action);
  const Word start = job.draws(row).word(0x80000000) >> (bits - 1) & ~Word{1};
  double sum = 0;
  for (Word point = 0; point < 1 << bits; ++point) {
    const double draw = own.mean + double{own.deviation} * normal_from(point / 2 << (33 - bits) | start | point % 2);
    double chance = 1;
    for (auto other = others.begin(); other != others.end() && chance > 1e-12; ++other) {
      const double apart = (draw - other->mean) / (double{other->deviation} + 1e-300);
      if (apart < 7) chance *= std::erfc(-apart * 0.7071067811865476) / 2;
    }
    sum += chance;
  }
  return sum / (1 << bits);
}

/// `mean(action)` is the cheap part of `scores(action)`. The row has its choice already.
template <class T, class Mean, class Scores>
Valued value_row(const Scoring<T>& job, Index row, const KnownRewards& log, const Mean& mean, const Scores& scores) {
  const Action logged = log.action(row);
  const auto expected = [&](Action action) { return double{job.reported(mean(action))}; };
  const auto weighted_by = [&](const auto& weight_of) {
    double total = 0;
    double sum = 0;
    for (Action action = 0; action < job.actions; ++action) {
      const double weight = weight_of(action);
      total += weight;
      if (weight > 0) sum += weight * expected(action);
    }
    return Valued{weight_of(logged) / total, sum / total, expected(logged)};
  };
  if (log.target)
    return weighted_by([&](Action action) { return log.target->data<double>()[row * job.actions + action]; });
  if (job.policy == Policy::uniform)
    return weighted_by([&](Action action) { return job.allows(row, action) ? 1.0 : 0.0; });
  // The choice is a draw from the policy, so its own expected reward is unbiased too.
  Valued valued{0, expected(job.chosen[row]), expected(logged)};
  if (!job.allows(row, logged)) return valued;
  const ActionScore<T> own = scores(logged);
  if (own.deviation > 0) {
    valued.probability = chance_of_highest(job, row, logged, scores);
  } else if (job.reported(own.score) == job.scores[row]) {
    valued.probability = weighted_by([&](Action action) {
                           return job.allows(row, action) && scores(action).score == own.score ? 1.0 : 0.0;
                         }).probability;
  }
  return valued;
}

}  // namespace quinkit::bandit
