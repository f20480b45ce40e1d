#include "io/scratch.hpp"

#include <cstring>
#include <filesystem>

#include "core/error.hpp"
#include "io/pending_file.hpp"

namespace quinkit {
namespace {

[[noreturn]] void fail_in(const std::string& folder, const std::string& reason) {
  throw ScratchError(
      fmt::format("{}: cannot be written: {}; make room there, or name another 'scratch'", folder, reason));
}

}  // namespace

FileStore::FileStore(const std::string& path, Index base, int flags) : path_(path), base_(base), file_(path, flags) {}

FileStore::FileStore(const std::string& path, Index base) : FileStore(path, base, O_RDONLY) {
  if (!file_.is_open()) throw std::system_error(errno, std::generic_category(), path + ": cannot be read");
}

std::shared_ptr<FileStore> FileStore::create(const std::string& path) {
  std::shared_ptr<FileStore> store(new FileStore(path, 0, O_RDWR | O_CREAT | O_EXCL));
  if (!store->file_.is_open()) store->fail_to_write();
  return store;
}

std::shared_ptr<FileStore> FileStore::create_in(const std::string& folder) {
  make_scratch_folder(folder);
  const PendingFile name(folder + "/keys");
  return create(name.temporary());
}

void FileStore::fail_to_write() const {
  const std::string reason = std::strerror(errno);
  fail_in(std::filesystem::path(path_).parent_path(), reason);
}

void FileStore::write(Range bytes, const void* from) {
  for (Index done = 0; done < bytes.size();) {
    const Index count =
        pwrite(file_.get(), static_cast<const char*>(from) + done, bytes.size() - done, base_ + bytes.begin + done);
    if (count < 0 && errno != EINTR) fail_to_write();
    done += std::max<Index>(count, 0);
  }
}

void FileStore::read(Range bytes, void* into) const {
  for (Index done = 0; done < bytes.size();) {
    const Index count =
        pread(file_.get(), static_cast<char*>(into) + done, bytes.size() - done, base_ + bytes.begin + done);
    if (count == 0) throw std::runtime_error(path_ + ": was cut off while it was in use; run again");
    if (count < 0 && errno != EINTR)
      throw std::system_error(errno, std::generic_category(), path_ + ": cannot be read");
    done += std::max<Index>(count, 0);
  }
}

void FileStore::flush() const {
  if (close(fcntl(file_.get(), F_DUPFD_CLOEXEC, 0)) != 0) fail_to_write();
}

std::string scratch_of(const RunView& run, const std::string& stage) { return run.scratch + "/" + stage; }

void make_scratch_folder(const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) fail_in(folder, error.message());
}

void clear_scratch(const Communicator& comm, const std::string& folder) {
  std::error_code ignored;
  if (!comm.any(std::filesystem::exists(folder, ignored))) return;
  // Rank 0 goes first, so that the nodes of a shared file system do not get in each other's way.
  comm.on_root([&] { std::filesystem::remove_all(folder, ignored); });
  comm.together([&] { std::filesystem::remove_all(folder, ignored); });
}

}  // namespace quinkit
