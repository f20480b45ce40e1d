#include "run/lease.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <condition_variable>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "core/stopwatch.hpp"
#include "io/descriptor.hpp"

namespace quinkit {
namespace {

constexpr auto heartbeat_interval = std::chrono::seconds(1);
constexpr auto poll_interval = std::chrono::milliseconds(50);
/// Long enough for a busy parallel file system.
constexpr double expiry_seconds = 30;

/// Empty if the file is absent.
std::string read_lease(const std::string& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

}  // namespace

Lease::Lease(std::string path, double timeout_seconds) : path_(std::move(path)) {
  const Stopwatch since_start;
  Stopwatch since_change;
  for (std::string content = read_lease(path_); !try_acquire(); std::this_thread::sleep_for(poll_interval)) {
    if (const std::string current = read_lease(path_); current != content) {
      if (since_start.seconds() > timeout_seconds) return;
      content = current;
      since_change.restart();
    } else if (since_change.seconds() > expiry_seconds) {
      std::filesystem::remove(path_);
      since_change.restart();
    }
  }
}

Lease::~Lease() {
  if (!is_held()) return;
  heartbeat_ = {};
  unlink(path_.c_str());
}

bool Lease::try_acquire() {
  if (!Descriptor(path_, O_WRONLY | O_CREAT | O_EXCL).is_open()) {
    if (errno == EEXIST) return false;
    throw std::system_error(errno, std::generic_category(), path_ + ": cannot be created");
  }
  heartbeat_ = std::jthread([this](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any timer;
    for (std::uint64_t beat = 0; !stop.stop_requested(); ++beat) {
      // Closing the file makes the write visible to other nodes.
      std::ofstream(path_, std::ios::in | std::ios::out) << fmt::format("{} {}\n", getpid(), beat);
      timer.wait_for(lock, stop, heartbeat_interval, [] { return false; });
    }
  });
  return true;
}

}  // namespace quinkit
