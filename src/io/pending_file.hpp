#pragma once

#include <fstream>
#include <string>
#include <vector>

namespace quinkit {

/// A file that is written under a temporary name, and takes its own only when it is whole and on the disk.
/// Unless it is committed, it is removed and whatever had its name is left alone. A link is written through.
class PendingFile {
 public:
  explicit PendingFile(std::string path);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  /// No other file has had this name, so no job shares it and no NFS client has a stale handle for it.
  const std::string& temporary() const { return temporary_; }

  /// Claims disk blocks for the holes in the file, so that a full disk shows now and in one place.
  void reserve_space() const;
  void commit() const;
  /// For a file that is checked before it is used, and so need not outlast a crash of the machine.
  void commit_without_waiting() const;

 private:
  std::string path_;
  std::string target_;
  std::string temporary_;
};

/// A PendingFile that is written as a stream.
class PendingStream {
 public:
  /// Refuses a path that cannot be written.
  explicit PendingStream(const std::string& path);

  std::ostream& stream() { return stream_; }
  void commit();

 private:
  std::string path_;
  PendingFile file_;
  std::ofstream stream_;
};

/// The file that writing to `path` makes or replaces: absolute, and with all links followed, even one to nothing.
std::string write_target(const std::string& path);

/// Removes the temporary files that killed jobs left for these paths, which no other job may be writing.
void remove_temporaries(const std::vector<std::string>& paths);

/// Waits until what this machine wrote to a file or folder is on the disk.
void sync_to_disk(const std::string& path);

/// Makes the folders above `path`, or refuses it.
void create_parent_folders(const std::string& path);

}  // namespace quinkit
