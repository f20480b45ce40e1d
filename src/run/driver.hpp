#pragma once

#include "io/store/run_file_writer.hpp"
#include "run/observer.hpp"
#include "run/stage_cache.hpp"
#include "run/stop_policy.hpp"

namespace quinkit {

/// What the cases of one request share.
struct Job {
  const Communicator& comm;
  const RunRequest& request;
  RunDescription description;
  StopPolicy& policy;
  Observer& observer;
  /// Ends the process as a stopped run would, for a reason and with the checkpoint's path. Any thread may call it.
  std::function<void(const std::string&, const std::string&)> abandon;
};

/// Writes a checkpoint without what --fresh or --redo discards, so that a later run cannot reuse it. Collective.
void discard_work(Job& job, const RunConfig& config);

/// The one loop that steps, checkpoints and stops every task. Returns why it stopped early, or nothing once the result
/// is written. Collective.
std::string run_stages(Job& job, const RunConfig& config, const Outlines& outlines, const StageCache& cache);

}  // namespace quinkit
