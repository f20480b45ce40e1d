#pragma once

// Mutual exclusion on a file system without flock. The holder creates a file exclusively and rewrites it every second.
// A file that stops changing was left by a killed job. Clocks of different nodes are never compared.

#include <string>
#include <thread>

namespace quinkit {

class Lease {
 public:
  /// Waits up to `timeout_seconds` for a running holder, and as long as it takes to tell that a holder was killed.
  Lease(std::string path, double timeout_seconds);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  bool is_held() const { return heartbeat_.joinable(); }

 private:
  bool try_acquire();

  std::string path_;
  std::jthread heartbeat_;
};

}  // namespace quinkit
