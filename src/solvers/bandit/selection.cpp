#include <cstring>

#include "core/runtime.hpp"
#include "solvers/bandit/rounds.hpp"

namespace quinkit::bandit {
namespace {

/// No row depends on another, so each stays on the rank that read it. In a checkpoint, a row that still
/// waits has the action -1.
template <class T>
class Selection final : public Rounds<T> {
 public:
  Selection(const Communicator& comm, Problem given) : Rounds<T>(comm, given), my_rows_(contexts_.mine().size()) {
    {
      const TransferClock clock(comm.counters().seconds_uploading);
      engine_ = std::make_unique<Engine<T>>(Rows{contexts_.take(), allowed_}, model_, options_);
    }
    const Index multiply_adds = Index{1} << (has_gpu() ? 42 : 36);  // enough rows to fill a GPU many times over
    const Index each = options_.policy == Policy::forest ? forest_work(options_.trees, model_.actions)
                                                         : model_.actions * (triangle(model_.features + 1) + 8);
    const Index round = options_.batch.value_or(divide_up(multiply_adds, each));
    rounds_ = divide_up(rows_, round);
    waiting_ = {{0, my_rows_}};
  }

  void restore(const SavedState& saved) override {
    comm_.together([&] { saved.check_fits("actions", rows_); });
    for (const auto& [name, array] : engine_->choices())
      std::memcpy(array.bytes(), saved.read_rows(comm_, name, contexts_.mine()).bytes(),
                  array.rows().size() * array.row_bytes());
    comm_.together([&] { done_ = *saved.read("rounds").data<Index>(); });

    waiting_.clear();
    for (Index row = 0; row < my_rows_; ++row) {
      if (engine_->job().chosen[row] >= 0) continue;
      if (waiting_.empty() || waiting_.back().end < row) waiting_.push_back({row, row});
      ++waiting_.back().end;
    }
    if (comm_.any(!waiting_.empty())) rounds_ = std::max(rounds_, done_ + 1);  // a CPU takes more rounds than a GPU
  }

  Arrays state() override {
    Arrays state = engine_->choices();
    for (const Range rows : waiting_) std::fill_n(engine_->job().chosen + rows.begin, rows.size(), -1);
    state["rounds"] = Array::scalar(done_);
    return state;
  }

  bool has_work() const override { return done_ < rounds_; }

  void step(const Pause& /*pause*/) override {
    Index left = 0;
    for (const Range rows : waiting_) left += rows.size();
    left = divide_up(left, rounds_ - done_);
    bool are_finite = true;
    std::vector<Range> waiting = waiting_;
    comm_.interruptibly(operations_for(rows_ / rounds_), [&] {
      for (Range& rows : waiting) {
        const Index count = std::min(left, rows.size());
        are_finite = engine_->select({rows.begin, rows.begin + count}) && are_finite;
        rows.begin += count;
        left -= count;
      }
    });
    waiting_ = waiting;
    check_scores({0, my_rows_}, are_finite);
    ++done_;
  }

  Progress progress() const override { return {done_, rounds_}; }
  Result<T> conclude(const Pause& /*pause*/) {
    const TransferClock clock(comm_.counters().seconds_downloading);
    return result_of(engine_->choices());
  }

 private:
  using Rounds<T>::allowed_;
  using Rounds<T>::check_scores;
  using Rounds<T>::comm_;
  using Rounds<T>::contexts_;
  using Rounds<T>::engine_;
  using Rounds<T>::model_;
  using Rounds<T>::operations_for;
  using Rounds<T>::options_;
  using Rounds<T>::result_of;
  using Rounds<T>::rows_;

  Index my_rows_;
  Index rounds_ = 1;
  std::vector<Range> waiting_;
  Index done_ = 0;
};

}  // namespace

template <class T>
Solver<Result<T>> start_selection(const Communicator& comm, Problem problem) {
  return make_solver<Selection<T>>(comm, std::move(problem));
}

template Solver<Result<float>> start_selection(const Communicator&, Problem);
template Solver<Result<double>> start_selection(const Communicator&, Problem);

}  // namespace quinkit::bandit
