#pragma once

// When to stop, and when to write a checkpoint.

#include <optional>
#include <string>

#include "core/stopwatch.hpp"
#include "run/run_config.hpp"

namespace quinkit {

/// The ranks' clocks and signals differ, so each question is put to all of them and they get one answer.
class StopPolicy {
 public:
  struct Verdict {
    /// Why the run must stop; empty if it need not.
    std::string stop;
    bool checkpoint = false;
  };

  StopPolicy(const Communicator& comm, const RunRequest& request, CheckpointPolicy checkpoints);

  /// Whether this rank would give up the step in progress. Any thread may ask.
  bool is_due() const { return request_.signal() != 0 || is_late_within_step(); }
  /// Why, once it would.
  std::string own_reason() const;
  /// A step is not begun if it would not end in time, unless its parts are kept. Collective.
  Verdict before_step(bool keeps_parts) const;
  /// Why the next stage should not be started, or nothing. It may have no steps, so those do not count, and the first
  /// is always started. Collective.
  std::string before_stage() const { return has_run_a_stage_ ? agree(is_out_of_time(0), false, false).stop : ""; }
  /// Whether the step in progress should be given up, or saved if that can be done. Collective.
  Verdict during_step() const;

  void note_step(double seconds);
  void note_checkpoint(double seconds);
  void note_stage() { has_run_a_stage_ = has_kept_work_ = true; }
  void note_kept_work() { has_kept_work_ = true; }
  /// Whether this run has saved anything that the next need not do again.
  bool has_kept_work() const { return has_kept_work_; }

 private:
  bool is_out_of_time(double next_seconds) const;
  bool is_late_within_step() const;
  bool is_checkpoint_due() const;
  bool is_time_for_checkpoint() const;
  Verdict agree(bool out_of_time, bool out_of_steps, bool checkpoint) const;

  const Communicator& comm_;
  CheckpointPolicy checkpoints_;
  const RunRequest& request_;
  bool has_run_a_stage_ = false;
  bool has_kept_work_ = false;
  Index steps_ = 0;
  Index steps_since_checkpoint_ = 0;
  Stopwatch since_checkpoint_;
  double step_seconds_ = 0;
  double checkpoint_seconds_ = 0;
};

}  // namespace quinkit
