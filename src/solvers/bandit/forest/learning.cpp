#include "solvers/bandit/forest/forest.hpp"
#include "solvers/bandit/forest/pool.hpp"
#include "solvers/bandit/playing.hpp"

namespace quinkit::bandit {
namespace {

/// A forest follows from its rows and the seed, so a state needs none.
template <class T>
class ForestLearning final : public Playing<T> {
 public:
  ForestLearning(const Communicator& comm, Problem given, KnownRewards feedback)
      : Playing<T>(comm, std::move(given), std::move(feedback)),
        earlier_(model_),
        explores_(!options_.full_feedback && !this->is_logged()),
        rounds_(plan_forest_rounds(distribution_.fold_starts(), options_, model_.rows_seen, explores_)) {
    this->deal_out(contexts_.take());
    pool_ = std::make_unique<Pool<T>>(comm_, distribution_, engine_->job(), feedback_, options_);
  }

  void restore(const SavedState& saved) override {
    this->restore_choices(saved);
    done_ = std::min(saved.read_all<Index>(comm_, "rounds").at(0), std::ssize(rounds_) - 1);
    if (!explores_) return;
    const Array played = distribution_.distribute(saved.read_rows(comm_, "played", contexts_.mine()));
    std::ranges::copy(played.values<Action>(), engine_->job().chosen);
  }

  Arrays state() override {
    Arrays state = this->collected();
    state["rounds"] = Array::of(std::vector{done_});
    if (explores_) state["played"] = distribution_.collect(engine_->choices().at("actions"));
    return state;
  }

  bool has_work() const override { return done_ < std::ssize(rounds_); }
  Progress progress() const override { return {done_, std::ssize(rounds_)}; }

  void step(const Pause& /*pause*/) override {
    if (grown_.empty()) grow_next();
    model_.forest = std::move(grown_.back());
    grown_.pop_back();
    if (const ForestRound& round = rounds_[done_]; round.chooses.size() > 0) {
      engine_->take_up(model_);
      this->choose(round.chooses, round.counts);
    }
    ++done_;
  }

  Result<T> conclude(const Pause& /*pause*/) {
    model_.rows_seen += pool_->size();
    return this->judge();
  }

 private:
  using Playing<T>::comm_;
  using Playing<T>::contexts_;
  using Playing<T>::distribution_;
  using Playing<T>::engine_;
  using Playing<T>::feedback_;
  using Playing<T>::model_;
  using Playing<T>::options_;

  /// Folds that do not wait for choices are grown side by side, so that few ranks bin the same rows.
  void grow_next() {
    if (explores_) pool_->note_played(comm_, engine_->job().chosen);
    const Index at_once = options_.folds > 0 && !explores_ ? comm_.size() : 1;
    const RandomStream random = RandomStream(options_.seed, "forest").branch(earlier_.rows_seen);
    std::vector<Fit> fits;
    for (Index round = std::min(done_ + at_once, std::ssize(rounds_)) - 1; round >= done_; --round) {
      // So that the forest which is kept does not depend on `batch`.
      const bool is_kept = options_.folds == 0 && round + 1 == std::ssize(rounds_);
      fits.push_back({pool_->examples_for(rounds_[round]), random.branch(is_kept ? 0 : round)});
    }
    grown_ = grow_forests(comm_, fits, earlier_, options_.trees, explores_);
  }

  Model earlier_;
  bool explores_;
  std::vector<ForestRound> rounds_;
  Index done_ = 0;
  std::unique_ptr<Pool<T>> pool_;
  /// For the next rounds, the first last.
  std::vector<Forest> grown_;
};

}  // namespace

template <class T>
Solver<Result<T>> start_forest(const Communicator& comm, Problem problem, KnownRewards feedback) {
  return make_solver<ForestLearning<T>>(comm, std::move(problem), std::move(feedback));
}

template Solver<Result<float>> start_forest(const Communicator&, Problem, KnownRewards);
template Solver<Result<double>> start_forest(const Communicator&, Problem, KnownRewards);

}  // namespace quinkit::bandit
