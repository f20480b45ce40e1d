#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/partition.hpp"
#include "core/stopwatch.hpp"

namespace quinkit {

/// Which config to run, with what changes, and for how long.
struct RunRequest {
  std::string config;
  /// Each is PATH=VALUE.
  std::vector<std::string> assignments;
  /// In place of the config's.
  std::string output;
  std::optional<Index> only_case;
  std::optional<Index> case_stride;

  std::vector<std::string> redo;
  bool fresh = false;

  /// In seconds of `clock`.
  std::optional<double> wall_time;
  Stopwatch clock;
  std::optional<Index> max_steps;
  /// The number of a signal that has asked this rank to stop, or 0. Any thread may ask.
  std::function<int()> signal = [] { return 0; };
  /// A stop before any new work is then an error.
  bool expects_progress = false;

  bool discards() const { return fresh || !redo.empty(); }
};

}  // namespace quinkit
