#include "run/stop_policy.hpp"

#include <array>
#include <csignal>

namespace quinkit {
namespace {

std::string signal_name(int number) {
  if (number == SIGUSR1) return "SIGUSR1";
  return number == SIGTERM ? "SIGTERM" : "SIGINT";
}

}  // namespace

StopPolicy::StopPolicy(const Communicator& comm, const RunRequest& request, CheckpointPolicy checkpoints)
    : comm_(comm), checkpoints_(checkpoints), request_(request) {}

bool StopPolicy::is_out_of_time(double next_seconds) const {
  if (!request_.wall_time) return false;
  const double reserve = std::max(2 * checkpoint_seconds_, std::min(0.1 * *request_.wall_time, 60.0));
  return request_.clock.seconds() + next_seconds + reserve >= *request_.wall_time;
}

bool StopPolicy::is_checkpoint_due() const {
  if (steps_since_checkpoint_ == 0) return false;
  return (checkpoints_.steps && steps_since_checkpoint_ >= *checkpoints_.steps) || is_time_for_checkpoint();
}

bool StopPolicy::is_time_for_checkpoint() const {
  if (checkpoints_.steps && !checkpoints_.seconds) return false;
  return since_checkpoint_.seconds() >= checkpoints_.seconds.value_or(std::max(600.0, checkpoint_seconds_ / 0.05));
}

StopPolicy::Verdict StopPolicy::agree(bool out_of_time, bool out_of_steps, bool checkpoint) const {
  std::array<double, 3> votes{static_cast<double>(request_.signal()), out_of_time ? 1.0 : 0.0, checkpoint ? 1.0 : 0.0};
  comm_.max(votes);
  if (votes[0] > 0) return {signal_name(static_cast<int>(votes[0]))};
  if (out_of_steps) return {"--max-steps"};
  return {votes[1] > 0 ? "--wall-time" : "", votes[2] > 0};
}

// However short the wall time, a run takes one step if it can do so quickly; a script that repeats it then gets on.

StopPolicy::Verdict StopPolicy::before_step(bool keeps_parts) const {
  return agree(steps_ > 0 && is_out_of_time(keeps_parts ? 0 : 1.5 * step_seconds_),
               request_.max_steps && steps_ >= *request_.max_steps, is_checkpoint_due());
}

bool StopPolicy::is_late_within_step() const {
  constexpr double first_step_grace = 5;
  return (steps_ > 0 || request_.clock.seconds() > first_step_grace) && is_out_of_time(0);
}

std::string StopPolicy::own_reason() const {
  return request_.signal() != 0 ? signal_name(request_.signal()) : "--wall-time";
}

StopPolicy::Verdict StopPolicy::during_step() const {
  return agree(is_late_within_step(), false, is_time_for_checkpoint());
}

void StopPolicy::note_step(double seconds) {
  ++steps_;
  ++steps_since_checkpoint_;
  step_seconds_ = std::max(seconds, step_seconds_ / 2);
}

void StopPolicy::note_checkpoint(double seconds) {
  steps_since_checkpoint_ = 0;
  since_checkpoint_.restart();
  checkpoint_seconds_ = seconds;
}

}  // namespace quinkit
