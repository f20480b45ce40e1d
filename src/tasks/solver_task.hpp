#pragma once

// What the tasks that adapt a solver have in common.

#include <quinkit/sparse_rows.hpp>

#include "core/error.hpp"
#include "core/steps.hpp"
#include "tasks/task.hpp"

namespace quinkit {

/// Gives what `work` does, and blames a fault of an option on the key of that name.
template <class Work>
auto blaming_keys(const Settings& settings, const Work& work) {
  try {
    return work();
  } catch (const OptionError& error) {
    settings.refuse_key(error.option(), error.problem());
  }
}

/// Messages then name a row by its file.
inline Names names_of(const RowOrigin& origin, const Columns& columns = {}) {
  return {origin.files.front(), [origin](Index row) { return origin.place_of(row); },
          [columns](Index column) { return columns.describe(column); }};
}

/// Gives an array that a reader has checked up to a solver.
template <class T>
View<T> hand_over(Array& array, const RowOrigin& origin) {
  const Columns columns{array.width(), array.column_names};
  View<T> view = give_up<T>(array);
  view.is_checked = true;
  view.names = names_of(origin, columns);
  return view;
}

template <class T>
View<T> hand_over(Dense& dense) {
  View<T> view = hand_over<T>(dense.values, dense);
  view.memory = dense.memory;
  return view;
}

inline SparseRows hand_over(Array& sizes, Array& features, std::optional<Array>& values, const RowOrigin& origin) {
  SparseRows rows{hand_over<Index>(sizes, origin)};
  if (features.element().bytes == 4) {
    rows.features = hand_over<std::uint32_t>(features, origin);
  } else {
    rows.features = hand_over<std::uint64_t>(features, origin);
  }
  if (values)
    with_real(values->element(), [&](auto zero) { rows.values = hand_over<decltype(zero)>(*values, origin); });
  return rows;
}

/// The state that a stage has in a checkpoint, or without the prefix its results.
class StoredState final : public SavedState {
 public:
  explicit StoredState(const StoredStage& stage, std::string prefix = state_prefix)
      : stage_(stage), prefix_(std::move(prefix)) {}

  bool has(const std::string& name) const override { return stage_.has(prefix_ + name); }
  Array read(const std::string& name) const override { return stage_.read(prefix_ + name); }
  void check_fits(const std::string& name, Index values) const override { stage_.check_fits(prefix_ + name, values); }

  Index rows_in(const std::string& name) const override {
    Index rows = 0;
    stage_.with_array(prefix_ + name, [&](const StoredArray& stored) { rows = stored.total_rows(); });
    return rows;
  }

  Array read_part(const std::string& name, Range rows) const override {
    Array array;
    stage_.with_array(prefix_ + name, [&](const StoredArray& stored) { array = stored.read(rows); });
    return array;
  }

 private:
  const StoredStage& stage_;
  std::string prefix_;
};

/// What is left to a task is to start its solver, and to turn `result_` into arrays and a sentence.
template <class Result>
class SolverTask : public Task {
 public:
  SolverTask(Communicator comm, Settings settings) : comm_(std::move(comm)), settings_(std::move(settings)) {}

  void prepare() final {
    solver_ = std::make_unique<Solver<Result>>(blaming_keys(settings_, [&] { return start(Access::context(comm_)); }));
  }
  void restore(const StoredStage& stored) final { Access::steps(*solver_).restore(StoredState(stored)); }
  bool has_work() const final { return solver_->has_work(); }
  void step(const Pause& pause) final { solver_->step(pause); }
  Progress progress() const final { return solver_->progress(); }
  Index parts() const override { return Access::steps(*solver_).parts(); }
  Arrays state() final { return Access::steps(*solver_).state(); }
  Arrays settled_state() final { return Access::steps(*solver_).settled_state(); }
  void conclude(const Pause& pause) override { result_ = solver_->finish(pause); }

 protected:
  virtual Solver<Result> start(const Context& context) = 0;

  const Communicator comm_;
  const Settings settings_;
  Result result_;

 private:
  std::unique_ptr<Solver<Result>> solver_;
};

}  // namespace quinkit
