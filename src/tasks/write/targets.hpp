#pragma once

// Which files a write stage reads, and which it makes.

#include <set>

#include "tasks/task.hpp"

namespace quinkit::write_rows {

struct Targets {
  /// Refuses a `rows` or a `to` that cannot serve. Collective.
  Targets(const Communicator& comm, const RunView& run, const Settings& settings);

  /// The stage that read the rows, and the key of its source.
  std::string stage;
  std::string key;
  /// Whether that is a key of the stage that this one tunes.
  bool is_tuned = false;
  Source source;
  bool is_folder = false;
  /// Absolute. For a folder, one for each shard.
  std::vector<std::string> files;
  /// Where the shards of one file wait to be joined; none if there is only one.
  std::vector<std::string> parts;

  /// Whether it is the source that the stage's results and `keys` belong to.
  bool is_main() const { return key == "data" || key == "contexts" || key == "matrix"; }
  /// The key's path in the stage, and what the names of the results about its rows start with.
  std::string path() const { return (is_tuned ? "objective.stage." : "") + key; }
  std::string prefix() const { return (is_tuned ? tuned_prefix : "") + (is_main() ? "" : key + "/"); }
};

/// The files that the run's stages read, and its config, as writing would reach them. Not collective.
std::set<std::string> inputs_of(const RunView& run);

/// Refuses files that are inputs, would become inputs, are the run's own, or were not written by it. Collective.
void check_targets(const Communicator& comm, const RunView& run, const Settings& settings, const Targets& targets);

}  // namespace quinkit::write_rows
