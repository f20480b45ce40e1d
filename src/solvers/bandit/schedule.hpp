#pragma once

#include <vector>

#include "solvers/bandit/options.hpp"

namespace quinkit::bandit {

/// The rounds of a run that learns. A fold is a range of the shuffled turns: the model learns from all others, and then
/// chooses for it. After the last fold, a fresh one learns from all.
class Schedule {
 public:
  struct Round {
    Range turns;
    bool learns = true;
    /// Whether its choices are the results.
    bool counts = true;
    bool starts_afresh = false;
  };

  Schedule(const std::vector<Index>& fold_starts, const Options& options) : options_(options) {
    const Index rows = fold_starts.back();
    for (Index fold = 0; fold < options.folds; ++fold) {
      const Range held_out{fold_starts[fold], fold_starts[fold + 1]};
      if (fold > 0) phases_.push_back({{0, held_out.begin}, true, false, true});
      if (held_out.end < rows) phases_.push_back({{held_out.end, rows}, true, false, false});
      phases_.push_back({held_out, false, true, false});
    }
    phases_.push_back({{0, rows}, true, options.folds == 0, options.folds > 0});
  }

  bool is_over() const { return phase == std::ssize(phases_); }
  /// The first round of a phase that starts afresh has a model that has seen `rows_at_start`.
  Round next(Index rows_seen, Index rows_at_start) const {
    Round round = phases_[phase];
    round.starts_afresh = round.starts_afresh && done == 0;
    round.turns.begin += done;
    round.turns.end =
        std::min(round.turns.end, round.turns.begin + size_of(round, round.starts_afresh ? rows_at_start : rows_seen));
    return round;
  }
  void pass(const Round& round) {
    done += round.turns.size();
    if (done < phases_[phase].turns.size()) return;
    ++phase;
    done = 0;
  }

  /// At most, as rounds only grow within a phase.
  Index rounds_left(Index rows_seen, Index rows_at_start) const {
    Index rounds = 0;
    for (Schedule rest = *this; !rest.is_over();) {
      Round round = rest.next(rows_seen, rows_at_start);
      const Index size = round.turns.size();
      if (options_.batch || options_.discount < 1) round.turns.end = phases_[rest.phase].turns.end;
      rounds += divide_up(round.turns.size(), size);
      rows_seen = (round.starts_afresh ? rows_at_start : rows_seen) + (round.learns ? round.turns.size() : 0);
      rest.pass(round);
    }
    return rounds;
  }

  Index phase = 0;
  /// Of that phase's turns.
  Index done = 0;

 private:
  Index size_of(const Round& round, Index rows_seen) const {
    constexpr Index largest = 1 << 20;
    if (!round.learns || (options_.full_feedback && !round.counts))
      return largest;  // no choice there depends on another
    if (options_.batch) return *options_.batch;
    const double memory = options_.discount < 1 ? 1 / (1 - options_.discount) : 1e18;
    return std::clamp<Index>(std::min(rows_seen, static_cast<Index>(memory)) / 32, 1, largest);
  }

  Options options_;
  std::vector<Round> phases_;
};

}  // namespace quinkit::bandit
