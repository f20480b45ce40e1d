#pragma once

// The rows that forests learn from, on every rank.

#include <numeric>

#include "core/memory.hpp"
#include "core/text.hpp"
#include "solvers/bandit/cyclic_distribution.hpp"
#include "solvers/bandit/forest/rounds.hpp"
#include "solvers/bandit/forest/tree.hpp"
#include "solvers/bandit/known_rewards.hpp"

namespace quinkit::bandit {

template <class T>
class Pool {
 public:
  /// All rows with feedback, or an even sample if there are too many. `job` and `feedback` have this rank's.
  /// Collective.
  Pool(const Communicator& comm, const CyclicDistribution& distribution, const Scoring<T>& job,
       const KnownRewards& feedback, const Options& options)
      : features_(job.columns),
        actions_(job.actions),
        mask_words_(job.allowed != nullptr ? job.mask_words : 0),
        is_full_(options.full_feedback),
        feedback_{feedback.kind} {
    const Index rows = distribution.fold_starts().back();
    const Index most = std::min<Index>(1 << 22, (Index{1} << 29) / (features_ + actions_));
    for (Index row = 0; row < distribution.mine_in({0, rows}).size(); ++row) {
      const Index turn = distribution.turn_of(row);
      if (!feedback.knows(row) || (rows > most && static_cast<Index>(mix_wide(turn) % rows) >= most)) continue;
      mine_.push_back(row);
      turns_.push_back(turn);
    }
    turns_ = comm.gather_all(turns_);
    require_room(comm, options);
    order_.resize(turns_.size());
    std::iota(order_.begin(), order_.end(), 0);
    if (comm.size() > 1) std::ranges::sort(order_, {}, [&](Index at) { return turns_[at]; });
    contexts_ = gathered(comm, job.contexts, features_);
    allowed_ = gathered(comm, job.allowed, mask_words_);
    if (feedback.kind != KnownRewards::Kind::table)
      feedback_.actions = Array::of(gathered(comm, feedback.actions.data<Action>(), 1));
    if (feedback.kind != KnownRewards::Kind::labels) {
      const Index width = feedback.rewards.width();
      feedback_.rewards = Array::of(gathered(comm, feedback.rewards.data<double>(), width), {size(), width});
    }
    played_ = feedback.kind == KnownRewards::Kind::logged ? feedback_.actions.to_vector<Action>()
                                                          : std::vector<Action>(size());
  }

  Index size() const { return std::ssize(turns_); }

  /// It refers to this pool.
  Examples examples_for(const ForestRound& round) const {
    const Range skipped{place_of(std::min(round.held_out.begin, round.end)),
                        place_of(std::min(round.held_out.end, round.end))};
    const auto row_of = [this, skipped](Index at) { return order_[at < skipped.begin ? at : at + skipped.size()]; };
    return {
        place_of(round.end) - skipped.size(),
        features_,
        actions_,
        !is_full_ || mask_words_ > 0,
        [this, row_of](Index at, double* into) { std::copy_n(&contexts_[row_of(at) * features_], features_, into); },
        [this, row_of](Index at, double* into) { read_rewards(row_of(at), into); }};
  }

  /// Takes what this rank's rows were given last, for rewards that show only then. Collective.
  void note_played(const Communicator& comm, const Action* chosen) { played_ = gathered(comm, chosen, 1); }

 private:
  Index place_of(Index turn) const {
    return std::ranges::lower_bound(order_, turn, {}, [&](Index at) { return turns_[at]; }) - order_.begin();
  }

  template <class Value>
  std::vector<Value> gathered(const Communicator& comm, const Value* rows, Index width) const {
    std::vector<Value> values(mine_.size() * width);
    for (std::size_t at = 0; at < mine_.size() && width > 0; ++at)
      std::copy_n(rows + mine_[at] * width, width, &values[at * width]);
    if (comm.size() == 1) return values;
    return comm.gather_all(values);
  }

  void require_room(const Communicator& comm, const Options& options) const {
    const Index each = features_ * Index{sizeof(T) + 1} + 28 * round_up(actions_, lane_count) + 32;
    const Index forest = options.trees * std::min(size(), most_leaves(actions_)) * (4 * actions_ + 24);
    const Index forests = 3 + std::min<Index>(options.folds, comm.size());
    require_host_memory(
        comm, static_cast<double>(size() * each + forests * forest),
        fmt::format("a forest of {} for {}", counted(options.trees, "tree"), counted(actions_, "action")));
  }

  void read_rewards(Index row, double* into) const {
    for (Action action = 0; action < actions_; ++action) {
      const bool is_known =
          is_full_ ? mask_words_ == 0 || (allowed_[row * mask_words_ + action / 32] >> action % 32 & 1) != 0
                   : action == played_[row];
      into[action] = is_known ? feedback_.reward(row, action) : NAN;
    }
  }

  Index features_;
  Index actions_;
  Index mask_words_;
  bool is_full_;
  /// Among this rank's distributed rows.
  std::vector<Index> mine_;
  // The rest is in the order of the ranks, and this gives that of the turns.
  std::vector<Index> order_;
  std::vector<Index> turns_;
  std::vector<T> contexts_;
  std::vector<Word> allowed_;
  KnownRewards feedback_;
  std::vector<Action> played_;
};

}  // namespace quinkit::bandit
