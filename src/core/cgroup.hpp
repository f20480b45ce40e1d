#pragma once

// The limits that Slurm and containers set through control groups, of version 1 or 2.

#include <filesystem>

namespace quinkit {

/// What this process's groups allow; infinite where none has a limit.
struct GroupLimits {
  double free_bytes;
  /// Cores' worth of time.
  double cores;
};

/// `root` is where /proc and /sys are.
GroupLimits read_group_limits(const std::filesystem::path& root = "/");

/// The number after `name` in one of the kernel's files of named values.
double named_value(const std::filesystem::path& values, std::string_view name, double fallback);

}  // namespace quinkit
