#include "io/pending_file.hpp"

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <map>
#include <random>
#include <set>
#include <system_error>

#include "core/error.hpp"
#include "core/hash.hpp"
#include "io/descriptor.hpp"

namespace quinkit {
namespace fs = std::filesystem;

namespace {

constexpr std::string_view temporary_ending = ".partial";
constexpr std::size_t tag_letters = 12;

/// What the name of a temporary file for `path` starts with. The suffixes must fit in the 255 bytes of a name.
std::string get_temporary_stem(const fs::path& path) {
  const std::string name = path.filename();
  return name.size() <= 200 ? name : fmt::format("{:016x}", hash_text(name));
}

std::string temporary_name(const fs::path& path) {
  std::random_device random;
  return fmt::format("{}.{:06x}{:06x}{}", (path.parent_path() / get_temporary_stem(path)).string(), random() & 0xffffff,
                     random() & 0xffffff, temporary_ending);
}

/// The name that a temporary file was to take, or nothing for any other file. Format version 1 had no tags.
std::string_view intended_name(std::string_view name) {
  if (!name.ends_with(temporary_ending)) return {};
  name.remove_suffix(temporary_ending.size());
  const std::size_t dot = name.find_last_not_of("0123456789abcdef");
  const bool has_tag = dot != std::string_view::npos && name[dot] == '.' && dot + 1 + tag_letters == name.size();
  return has_tag ? name.substr(0, dot) : name;
}

}  // namespace

PendingFile::PendingFile(std::string path)
    : path_(std::move(path)), target_(write_target(path_)), temporary_(temporary_name(target_)) {
  if (std::error_code absent; fs::exists(target_, absent) && !fs::is_regular_file(target_, absent))
    refuse("{}: cannot be written: it is {}", path_, fs::is_directory(target_) ? "a folder" : "not a regular file");
  create_parent_folders(path_);
}

PendingFile::~PendingFile() { unlink(temporary_.c_str()); }

void PendingFile::reserve_space() const {
  const Descriptor file(temporary_, O_WRONLY);
  // Many parallel file systems cannot reserve; there the writes themselves report a full disk.
  if (fallocate(file.get(), 0, 0, static_cast<off_t>(fs::file_size(temporary_))) != 0 &&
      (errno == ENOSPC || errno == EDQUOT)) {
    throw std::system_error(errno, std::generic_category(), path_ + ": cannot be written");
  }
}

void PendingFile::commit() const {
  sync_to_disk(temporary_);
  fs::rename(temporary_, target_);
  sync_to_disk(fs::path(target_).parent_path());
}

void PendingFile::commit_without_waiting() const { fs::rename(temporary_, target_); }

PendingStream::PendingStream(const std::string& path)
    : path_(path), file_(path), stream_(file_.temporary(), std::ios::binary) {
  if (!stream_) refuse("{}: cannot be written: {}", path, std::strerror(errno));
}

void PendingStream::commit() {
  stream_.close();
  if (!stream_) throw std::system_error(errno, std::generic_category(), path_ + ": cannot be written");
  file_.commit();
}

std::string write_target(const std::string& path) {
  constexpr int most_links = 40;  // as in Linux
  fs::path target = fs::absolute(path);
  std::error_code error;
  for (int turn = 0; turn < most_links; ++turn) {
    // A ".." after a folder that is still to be made can lead back to a link, so one pass is not enough.
    fs::path next = fs::weakly_canonical(target, error);
    if (error) break;
    if (fs::is_symlink(next, error)) next = next.parent_path() / fs::read_symlink(next, error);
    if (next == target) break;
    target = next;
  }
  return target;
}

void remove_temporaries(const std::vector<std::string>& paths) {
  std::map<fs::path, std::set<std::string, std::less<>>> by_folder;
  for (const std::string& path : paths) {
    const fs::path target = write_target(path);
    by_folder[target.parent_path()].insert(get_temporary_stem(target));
  }
  std::error_code ignored;
  for (const auto& [folder, names] : by_folder) {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
      if (names.contains(intended_name(entry.path().filename().string()))) fs::remove(entry, ignored);
    }
  }
}

void sync_to_disk(const std::string& path) {
  const Descriptor file(path, O_RDONLY);
  if (!file.is_open() || (fsync(file.get()) != 0 && errno != EINVAL)) {
    throw std::system_error(errno, std::generic_category(), path + ": cannot be synced to the disk");
  }
}

void create_parent_folders(const std::string& path) {
  std::error_code error;
  fs::create_directories(fs::absolute(path).parent_path(), error);
  if (!error) fs::create_directories(fs::path(write_target(path)).parent_path(), error);
  if (error) refuse("{}: cannot make its folder: {}; choose another output", path, error.message());
}

}  // namespace quinkit
