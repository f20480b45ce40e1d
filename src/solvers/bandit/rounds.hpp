#pragma once

// What learning and selecting alone have in common.

#include "core/error.hpp"
#include "core/input.hpp"
#include "core/steps.hpp"
#include "solvers/bandit/engine.hpp"
#include "solvers/bandit/known_rewards.hpp"

namespace quinkit::bandit {

/// A caller's arguments, checked.
struct Problem {
  Options options;
  Input contexts;
  std::optional<Array> allowed;
  Regressions model;
  std::optional<Array> folds;
};

template <class T>
class Rounds : public Steps {
 public:
  /// It leaves `given` only its folds.
  Rounds(const Communicator& comm, Problem& given)
      : Steps(comm, "bandit"),
        options_(given.options),
        contexts_(std::move(given.contexts)),
        allowed_(std::move(given.allowed)),
        model_(std::move(given.model)),
        rows_(contexts_.total_rows()) {}

  std::string problem() const override {
    return fmt::format("a bandit with {} x {} in {}, {} actions, {} folds and top = {}{}", rows_, model_.features,
                       element_of<T>.name(), model_.actions, options_.folds, options_.top,
                       options_.policy == Policy::forest ? ", by a forest" : "");
  }

 protected:
  /// Refuses the first of these rows whose score is not finite. Collective.
  void check_scores(Range rows, bool are_finite) const {
    if (!comm_.any(!are_finite)) return;
    engine_->choices();
    const Scoring<T>& job = engine_->job();
    comm_.together([&] {
      for (Index row = rows.begin; row < rows.end; ++row) {
        if (std::isfinite(job.scores[row])) continue;
        refuse("{}: its score overflows {}; mend the row, or set 'scale' or 'precision: float64'",
               contexts_.row_name(job.numbers != nullptr ? job.numbers[row] : job.first_row + row),
               element_of<T>.name());
      }
    });
  }

  /// About what scoring so many rows takes.
  double operations_for(Index rows) const {
    const Index each = options_.policy == Policy::forest
                           ? forest_work(options_.trees, model_.actions)
                           : model_.actions * (triangle(model_.features + 1) / 4 + 1 + ranking_work(options_.top));
    return static_cast<double>(rows) * static_cast<double>(each);
  }

  /// `choices` are distributed like the input.
  Result<T> result_of(const Arrays& choices) {
    Result<T> result{std::move(static_cast<Model&>(model_)), values_of<Action>(choices.at("actions")),
                     values_of<T>(choices.at("scores"))};
    if (options_.top == 0) return result;
    result.ranked_actions = values_of<Action>(choices.at("ranked_actions"));
    result.ranked_scores = values_of<T>(choices.at("ranked_scores"));
    return result;
  }

  Options options_;
  Input contexts_;
  std::optional<Array> allowed_;
  Regressions model_;
  Index rows_;
  std::unique_ptr<Engine<T>> engine_;
};

template <class T>
Solver<Result<T>> start_selection(const Communicator& comm, Problem problem);

template <class T>
Solver<Result<T>> start_learning(const Communicator& comm, Problem problem, KnownRewards feedback);

template <class T>
Solver<Result<T>> start_forest(const Communicator& comm, Problem problem, KnownRewards feedback);

}  // namespace quinkit::bandit
