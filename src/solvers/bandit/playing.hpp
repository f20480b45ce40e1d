#pragma once

// What all ways to learn have in common: rows in the order of their turns, the choices that count, and their verdict.

#include <cstring>

#include "solvers/bandit/evaluation.hpp"
#include "solvers/bandit/rounds.hpp"

namespace quinkit::bandit {

template <class T>
class Playing : public Rounds<T> {
 public:
  Playing(const Communicator& comm, Problem given, KnownRewards feedback)
      : Rounds<T>(comm, given),
        feedback_(std::move(feedback)),
        distribution_(comm_, contexts_.firsts(), options_, given.folds) {}

 protected:
  using Rounds<T>::allowed_;
  using Rounds<T>::comm_;
  using Rounds<T>::contexts_;
  using Rounds<T>::engine_;
  using Rounds<T>::model_;
  using Rounds<T>::options_;
  using Rounds<T>::rows_;

  bool is_logged() const { return feedback_.kind == KnownRewards::Kind::logged; }

  /// Brings all rows to the ranks whose turns they are, and starts the engine. Collective.
  void deal_out(Array contexts) {
    contexts = distribution_.distribute(contexts);
    for (Array* array : feedback_.arrays()) *array = distribution_.distribute(*array);
    if (allowed_) allowed_ = distribution_.distribute(*allowed_);
    engine_ = std::make_unique<Engine<T>>(Rows{contexts, allowed_, distribution_.numbers()}, model_, options_);
    const auto keep = [&](const std::string& name, Element element, const Shape& shape) {
      const Array array = kept_[name] = Array::distributed(element, shape, contexts.rows());
      std::memset(array.bytes(), 0, array.rows().size() * array.row_bytes());
    };
    for (const auto& [name, array] : engine_->choices())
      options_.folds > 0 ? keep(name, array.element(), array.shape()) : void(kept_[name] = array);
    if (is_logged()) keep("valued", element_of<double>, {rows_, sizeof(Valued) / sizeof(double)});
  }

  /// For this rank's rows of some turns. Collective.
  void choose(Range turns, bool counts) {
    const Range mine = distribution_.mine_in(turns);
    bool are_finite = true;
    comm_.interruptibly(this->operations_for(turns.size()), [&] {
      are_finite = engine_->select(mine);
      engine_->choices();
      if (are_finite && counts && is_logged()) engine_->value(mine, feedback_, valued());
    });
    this->check_scores(mine, are_finite);
    if (!counts || options_.folds == 0) return;
    for (const auto& [name, array] : engine_->choices()) {
      const Index bytes = array.row_bytes();
      std::memcpy(kept_.at(name).bytes() + mine.begin * bytes, array.bytes() + mine.begin * bytes, mine.size() * bytes);
    }
  }

  Arrays collected() const {
    Arrays arrays;
    for (const auto& [name, array] : kept_) arrays[name] = distribution_.collect(array);
    return arrays;
  }

  void restore_choices(const SavedState& saved) {
    comm_.together([&] { saved.check_fits("actions", rows_); });
    const auto read = [&](const std::string& name) {
      return distribution_.distribute(saved.read_rows(comm_, name, contexts_.mine()));
    };
    for (const auto& [name, array] : kept_) {
      if (name != "valued" || saved.has(name))
        std::memcpy(array.bytes(), read(name).bytes(), array.rows().size() * array.row_bytes());
    }
    if (!saved.has("expected")) return;
    // The first release kept only this, so its rows count as if the policy had been sure of each choice.
    const Array expected = read("expected");
    for (Index row = 0; row < expected.rows().size(); ++row) {
      const bool agrees = kept_.at("actions").template data<Action>()[row] == feedback_.action(row);
      valued()[row] = {agrees ? 1.0 : 0.0, expected.data<double>()[row], expected.data<double>()[row]};
    }
  }

  Result<T> judge() {
    const Array actions = kept_.at("actions");
    const Played played{comm_,
                        distribution_,
                        rows_,
                        feedback_,
                        model_.actions,
                        actions.data<Action>(),
                        allowed_,
                        is_logged() ? valued() : nullptr,
                        options_.minimize};
    const auto baselines = is_logged() ? std::nullopt : std::optional(compare_with_baselines(played));
    const auto estimates = feedback_.propensities ? std::optional(estimate_value(played)) : std::nullopt;
    kept_.erase("valued");
    if (options_.folds > 0) {
      const Array folds = kept_["folds"] = Array::distributed(element_of<Action>, actions.shape(), actions.rows());
      const std::vector<Index>& starts = distribution_.fold_starts();
      for (Index row = 0; row < folds.rows().size(); ++row)
        folds.data<Action>()[row] =
            static_cast<Action>(std::ranges::upper_bound(starts, distribution_.turn_of(row)) - starts.begin() - 1);
    }
    kept_ = collected();
    Result<T> result = this->result_of(kept_);
    if (options_.folds > 0) result.folds = values_of<std::int32_t>(kept_.at("folds"));
    result.baselines = baselines;
    result.estimates = estimates;
    return result;
  }

  KnownRewards feedback_;
  CyclicDistribution distribution_;

 private:
  Valued* valued() const { return kept_.at("valued").template data<Valued>(); }

  /// The choices that count. Without folds, they are the engine's own.
  Arrays kept_;
};

}  // namespace quinkit::bandit
