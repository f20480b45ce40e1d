#pragma once

#include <memory>
#include <optional>
#include <string>

#include "io/descriptor.hpp"
#include "run/lease.hpp"

namespace quinkit {

/// Refuses an output that permissions or a folder of its name would keep from being written. Changes nothing.
void check_writable(const std::string& output);

/// Beside the file that is written, so that all spellings of an output share it.
std::string lock_path(const std::string& output);

/// Holds `OUTPUT.lock`, which proves that the output can be written and keeps a second job off it. The system
/// releases it when a job is killed.
class OutputLock {
 public:
  /// Waits this many seconds for another holder; the ranks of a job that was just killed take a moment to go.
  explicit OutputLock(const std::string& output, double patience = 5);
  OutputLock(const OutputLock&) = delete;
  OutputLock& operator=(const OutputLock&) = delete;
  ~OutputLock();

  /// Whether its file was there already, as after a kill.
  bool was_left_behind() const { return was_left_behind_; }

 private:
  std::string path_;
  std::unique_ptr<Descriptor> file_;
  /// Set on a file system without flock.
  std::optional<Lease> lease_;
  bool was_left_behind_ = false;
};

}  // namespace quinkit
