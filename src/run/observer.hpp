#pragma once

#include "run/comparison.hpp"
#include "run/outcome.hpp"
#include "tasks/task.hpp"

namespace quinkit {

/// Is told how a run goes. This one keeps it to itself.
class Observer {
 public:
  virtual ~Observer() = default;

  // All ranks call these.
  /// Once the config has passed its checks.
  virtual void on_start() {}
  virtual void on_note(const std::string& /*line*/) {}
  /// What it returns is called after each step, and dropped after the last.
  virtual std::function<void(const Task&)> watch(const std::string& /*stage*/, const std::string& /*step*/) {
    return [](const Task&) {};
  }
  /// A sweep goes on after an error, which most likely all ranks have. This must not return on one that is alone.
  virtual void await_all(const Outcome& /*failure*/) {}
  /// The run must stop within a step that cannot, and all its work is saved. If this returns, the step runs to its end.
  /// Another thread calls it, on each rank that has noticed.
  virtual void on_abandon(const Outcome& /*outcome*/) {}

  // Only rank 0 calls these.
  virtual void on_result(const std::string& /*path*/) {}
  virtual void on_comparison(const Comparison& /*comparison*/) {}
  /// Such as a "Report".
  virtual void on_file(const std::string& /*kind*/, const std::string& /*path*/) {}
};

}  // namespace quinkit
