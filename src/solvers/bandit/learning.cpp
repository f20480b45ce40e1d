#include "core/column_statistics.hpp"
#include "core/text.hpp"
#include "solvers/bandit/learner.hpp"
#include "solvers/bandit/playing.hpp"
#include "solvers/bandit/schedule.hpp"

namespace quinkit::bandit {
namespace {

template <class T>
LocalRows<T> local_rows(const Array& array) {
  return {array.data<T>(), array.rows().size(), array.width(), array.total_rows()};
}

template <class T>
class Learning final : public Playing<T> {
 public:
  Learning(const Communicator& comm, Problem given, KnownRewards feedback)
      : Playing<T>(comm, std::move(given), std::move(feedback)),
        rows_at_start_(model_.rows_seen),
        schedule_(distribution_.fold_starts(), options_) {
    if (options_.folds > 0) first_model_ = model_;
    Array contexts = contexts_.take();
    const std::vector<ColumnRange> ranges = measure(contexts);
    this->deal_out(std::move(contexts));
    learner_ = std::make_unique<Learner<T>>(comm_, *engine_, feedback_, model_, options_, ranges, rows_);
  }

  void restore(const SavedState& saved) override {
    comm_.together([&] { saved.check_fits("weights", std::ssize(model_.weights)); });
    this->restore_choices(saved);
    comm_.together([&] {
      for (const auto& [name, values] : model_parts()) *values = saved.read(name).template to_vector<double>();
      const std::vector<Index> position = saved.read("position").to_vector<Index>();
      schedule_.phase = position.at(0);
      schedule_.done = position.at(1);
      model_.rows_seen = position.at(2);
      rounds_ = position.at(3);
      for (const auto& [name, numbers] : stale_parts()) {
        if (saved.has(name)) *numbers = saved.read(name).template to_vector<Index>();
      }
    });
    engine_->take_up(model_);
  }

  Arrays state() override {
    Arrays state = this->collected();
    for (const auto& [name, values] : model_parts()) state[name] = Array::of(*values);
    for (const auto& [name, numbers] : stale_parts()) state[name] = Array::of(*numbers);
    state["position"] = Array::of(std::vector{schedule_.phase, schedule_.done, model_.rows_seen, rounds_});
    return state;
  }

  bool has_work() const override { return !schedule_.is_over(); }

  void step(const Pause& /*pause*/) override {
    const Schedule::Round round = schedule_.next(model_.rows_seen, rows_at_start_);
    if (round.starts_afresh) engine_->take_up(model_ = first_model_);
    learner_->catch_up(model_);
    if (round.counts || !(options_.full_feedback || this->is_logged())) this->choose(round.turns, round.counts);
    if (round.learns) {
      learner_->learn(model_, round.turns, distribution_.mine_in(round.turns),
                      [this](Index row) { return distribution_.turn_of(row); });
    }
    schedule_.pass(round);
    ++rounds_;
  }

  Progress progress() const override {
    return {rounds_, rounds_ + schedule_.rounds_left(model_.rows_seen, rows_at_start_),
            counted(model_.rows_seen, "row") + " seen"};
  }

  Result<T> conclude(const Pause& /*pause*/) {
    model_.mark_all_stale();  // so that the weights follow from the saved A and b alone
    learner_->catch_up(model_);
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
  using Playing<T>::rows_;

  std::map<std::string, std::vector<double>*> model_parts() {
    return {{"grams", &model_.grams},
            {"factors", &model_.factors},
            {"moments", &model_.moments},
            {"weights", &model_.weights}};
  }

  std::map<std::string, std::vector<Index>*> stale_parts() {
    return {{"stale_factors", &model_.stale_factors}, {"stale_weights", &model_.stale_weights}};
  }

  /// The range of each feature, and then of the rewards.
  std::vector<ColumnRange> measure(const Array& contexts) const {
    const double limit = std::is_same_v<T, float> ? 1e18 : 1e100;
    std::vector<ColumnRange> ranges;
    for (const ColumnRange& range : column_ranges(comm_, one_block(local_rows<T>(contexts)))) {
      if (range.magnitude() > limit) {
        refuse("{}: column {} reaches {:g}, too large to square in {}; mend it, or set 'scale'", contexts_.name(),
               contexts_.column_name(std::ssize(ranges)), range.magnitude(), element_of<T>.name());
      }
      ranges.push_back(range);
    }
    constexpr ColumnRange ones{1, 1, 1};
    if (options_.intercept) ranges.push_back(ones);
    const Array& rewards = feedback_.rewards;
    if (feedback_.kind == KnownRewards::Kind::labels) {
      ranges.push_back(ones);
      return ranges;
    }
    ColumnRange& all = ranges.emplace_back();
    for (const ColumnRange& range : column_ranges(comm_, one_block(local_rows<double>(rewards)))) {
      const bool is_finer = all.finest == 0 || (range.finest > 0 && range.finest < all.finest);
      all = {std::min(all.low, range.low), std::max(all.high, range.high), is_finer ? range.finest : all.finest};
    }
    return ranges;
  }

  /// What each fold starts from.
  Regressions first_model_;
  Index rows_at_start_ = 0;
  Schedule schedule_;
  Index rounds_ = 0;
  std::unique_ptr<Learner<T>> learner_;
};

}  // namespace

template <class T>
Solver<Result<T>> start_learning(const Communicator& comm, Problem problem, KnownRewards feedback) {
  return make_solver<Learning<T>>(comm, std::move(problem), std::move(feedback));
}

template Solver<Result<float>> start_learning(const Communicator&, Problem, KnownRewards);
template Solver<Result<double>> start_learning(const Communicator&, Problem, KnownRewards);

}  // namespace quinkit::bandit
