#pragma once

#include <optional>
#include <string>
#include <vector>

#include "run/request.hpp"
#include "run/sweep.hpp"
#include "tasks/task.hpp"

namespace quinkit {

struct StageConfig {
  std::string name;
  const TaskKind* kind = nullptr;
  Settings settings;
};

struct CheckpointPolicy {
  std::optional<double> seconds;
  std::optional<Index> steps;
};

/// One run's config, validated.
struct RunConfig {
  std::uint64_t seed = 0;
  /// Absolute.
  std::string output;
  std::vector<StageConfig> stages;
  /// All of it as YAML, with defaults filled in; it runs as a config from any folder.
  std::string resolved;
  /// The file that it came from.
  std::string file;
  /// As in RunView.
  std::optional<Index> memory;
  std::optional<Index> gpu_memory;
  std::string scratch;
  bool stores_samples = false;

  /// It refers to the stages.
  RunView view() const;
};

/// The keys at the top of a config.
const Keys& top_level_keys();

/// A config with the command line's changes, which is one run or the cases of a sweep.
class Experiment {
 public:
  /// Rank 0 reads the file. Collective.
  Experiment(const Communicator& comm, const RunRequest& request);

  const Sweep& sweep() const { return sweep_; }
  /// All, or those that --case and --stride name. A config that is no sweep has one case.
  const std::vector<Index>& wanted_cases() const { return wanted_cases_; }
  /// Absolute.
  const std::string& output() const { return output_; }
  bool wants_report() const { return wants_report_; }
  const CheckpointPolicy& checkpoint() const { return checkpoint_; }

  RunConfig config_of(Index number) const;

 private:
  Node root_;
  std::string file_;
  Sweep sweep_;
  std::vector<Index> wanted_cases_;
  std::string output_;
  bool wants_report_ = false;
  CheckpointPolicy checkpoint_;
};

}  // namespace quinkit
