#pragma once

#include <string>

#include "core/stopwatch.hpp"
#include "tasks/task.hpp"

namespace quinkit {

/// One stage's progress on stderr: a bar on a terminal, and in a log whole lines at growing intervals.
class ProgressDisplay {
 public:
  ProgressDisplay(bool visible, std::string stage, std::string step);
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay();

  /// After each step.
  void update(const Task& task);

 private:
  bool visible_;
  bool on_terminal_;
  std::string stage_;
  std::string step_;
  Stopwatch running_;
  Index steps_ = 0;
  double next_display_ = 0;
  Index steps_at_display_ = 0;
  double seconds_at_display_ = 0;
};

}  // namespace quinkit
