#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/communicator.hpp"

namespace quinkit::write_rows {

struct WrittenFile {
  /// A hash of all that its bytes follow from.
  std::uint64_t recipe = 0;
  /// Of those bytes.
  std::uint64_t hash = 0;
  Index size = 0;
  Index rows = 0;
};

/// The files that a run's write stages have made, and so may replace. It is a text file beside the result, which
/// outlasts --fresh and any crash: a file is listed before it takes its name. Only rank 0 holds it.
class WrittenFiles {
 public:
  struct Entry {
    std::string stage;
    WrittenFile file;
  };

  /// Forgets the files that are gone. Collective.
  WrittenFiles(const Communicator& comm, const std::string& output);

  static std::string path_for(const std::string& output) { return output + ".written"; }

  /// By the paths that writing leads to.
  const std::map<std::string, Entry>& entries() const { return entries_; }
  /// Refuses a file that is there and is not listed. Not collective.
  void check_may_replace(const std::string& path) const;
  /// For each path, its entry if the file is still what that says. Collective.
  std::vector<std::optional<WrittenFile>> find_intact(const std::vector<std::string>& paths) const;

  // These are for rank 0.
  void add(const std::string& stage, const std::vector<std::string>& paths, const std::vector<WrittenFile>& files);
  void remove(const std::string& path);
  /// Without what is gone or was replaced, or a last line that a crash has cut off.
  void save() const;

 private:
  std::string line_for(const std::string& target, const Entry& entry) const;

  const Communicator& comm_;
  std::string path_;
  std::map<std::string, Entry> entries_;
};

}  // namespace quinkit::write_rows
