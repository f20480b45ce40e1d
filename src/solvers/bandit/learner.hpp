#pragma once

#include "core/communicator.hpp"
#include "solvers/bandit/engine.hpp"
#include "solvers/bandit/known_rewards.hpp"

namespace quinkit::bandit {

/// Updates the model from a round's feedback, in the same way on every rank.
template <class T>
class Learner {
 public:
  /// `ranges` has that of each feature, and last that of the rewards.
  Learner(const Communicator& comm, Engine<T>& engine, const KnownRewards& feedback, const Regressions& model,
          const Options& options, std::vector<ColumnRange> ranges, Index total_rows);

  /// `turns` is the whole round, and `mine` this rank's part of it. `turn_of` gives a row's turn. If it is
  /// interrupted, the model is as it was. Collective.
  void learn(Regressions& model, Range turns, Range mine, const std::function<Index(Index)>& turn_of);

  /// Renews the factors and weights that learning has left stale. That can take long, so it is apart from `learn`: an
  /// interruption leaves them stale, and loses nothing. Collective.
  void catch_up(Regressions& model);

 private:
  void observe(Range rows);
  void learn_row_by_row(Regressions& model, Range turns, Range mine, const std::function<Index(Index)>& turn_of);
  void learn_from_sums(Regressions& model, Range turns, Range mine);
  void forget(Regressions& model, Range turns) const;
  /// The actions that a group's rewards belong to.
  Range actions_of(Index group) const { return sees_rows_whole_ ? Range{0, terms_.rewards} : Range{group, group + 1}; }
  /// Notes what the touched groups leave stale.
  void mark_stale(Regressions& model, bool has_factors) const;

  const Communicator& comm_;
  Engine<T>& engine_;
  const KnownRewards& feedback_;
  Options options_;
  /// An observation has all actions' rewards.
  bool sees_rows_whole_;
  Terms terms_;
  Observations seen_;
  std::vector<double> records_;
  std::vector<Index> order_;
  /// The groups that this round has observed.
  std::vector<Index> touched_;
};

}  // namespace quinkit::bandit
