#include "run/output_lock.hpp"

#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <thread>

#include "core/error.hpp"
#include "core/stopwatch.hpp"
#include "io/pending_file.hpp"

namespace quinkit {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse_output(const std::string& output, const std::string& reason) {
  refuse("{}: cannot be written: {}; choose another output", output, reason);
}

}  // namespace

void check_writable(const std::string& output) {
  std::error_code ignored;
  const fs::file_status status = fs::status(output, ignored);
  if (!fs::path(output).has_filename() || (fs::exists(status) && !fs::is_regular_file(status)))
    refuse_output(output, "it is not a regular file");
  fs::path folder = fs::path(write_target(output)).parent_path();
  while (!fs::exists(folder, ignored) && folder.has_relative_path()) folder = folder.parent_path();
  if (!fs::is_directory(folder, ignored)) refuse_output(output, folder.string() + " is not a folder");
  if (access(folder.c_str(), W_OK) != 0 || (fs::exists(status) && access(output.c_str(), W_OK) != 0))
    refuse_output(output, std::strerror(errno));
}

std::string lock_path(const std::string& output) { return write_target(output) + ".lock"; }

OutputLock::OutputLock(const std::string& output, double patience) : path_(lock_path(output)) {
  check_writable(output);
  create_parent_folders(output);
  was_left_behind_ = fs::exists(path_);
  for (const Stopwatch waiting; waiting.seconds() < patience;
       std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
    file_ = std::make_unique<Descriptor>(path_, O_RDWR | O_CREAT);
    if (!file_->is_open()) refuse_output(output, std::strerror(errno));
    if (flock(file_->get(), LOCK_EX | LOCK_NB) != 0) {
      if (errno == EWOULDBLOCK) continue;
      if (lease_.emplace(path_ + ".lease", patience).is_held()) return;
      break;
    }
    // The last holder may have removed the file between our opening and locking it.
    if (struct stat status{}; fstat(file_->get(), &status) == 0 && status.st_nlink > 0) return;
  }
  refuse("{}: another job is writing it; wait for that job, or choose another output", output);
}

OutputLock::~OutputLock() { unlink(path_.c_str()); }

}  // namespace quinkit
