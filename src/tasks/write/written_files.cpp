#include "tasks/write/written_files.hpp"

#include <filesystem>
#include <fstream>
#include <iomanip>
#include <sstream>

#include "core/error.hpp"
#include "io/file_stamp.hpp"
#include "io/pending_file.hpp"

namespace quinkit::write_rows {

namespace fs = std::filesystem;

WrittenFiles::WrittenFiles(const Communicator& comm, const std::string& output)
    : comm_(comm), path_(path_for(write_target(output))) {
  comm.on_root([&] {
    std::ifstream lines(path_);
    Entry entry;
    WrittenFile& file = entry.file;
    for (std::string name; lines >> std::quoted(name) >> std::quoted(entry.stage) >> file.rows >> file.size >>
                           file.hash >> file.recipe;) {
      const std::string target = (fs::path(path_).parent_path() / name).lexically_normal();
      if (fs::exists(target)) entries_[target] = entry;
    }
  });
}

void WrittenFiles::check_may_replace(const std::string& path) const {
  if (const std::string target = write_target(path); fs::exists(target) && !entries_.contains(target))
    refuse("{}: is there already, and this run did not write it; remove it, or choose another 'to'", path);
}

std::vector<std::optional<WrittenFile>> WrittenFiles::find_intact(const std::vector<std::string>& paths) const {
  struct Listed {
    std::size_t number;
    WrittenFile file;
  };
  std::vector<Listed> listed;
  comm_.on_root([&] {
    for (std::size_t number = 0; number < paths.size(); ++number) {
      const auto found = entries_.find(write_target(paths[number]));
      if (found != entries_.end() && stamp_of(paths[number]).size == found->second.file.size)
        listed.push_back({number, found->second.file});
    }
  });
  listed = comm_.gather_all(listed);
  std::vector<std::string> names;
  std::vector<FileStamp> stamps;
  for (const Listed& each : listed) {
    names.push_back(paths[each.number]);
    stamps.push_back({each.file.size});
  }
  const std::vector<std::uint64_t> hashes = hash_files(comm_, names, stamps);
  std::vector<std::optional<WrittenFile>> intact(paths.size());
  for (std::size_t at = 0; at < listed.size(); ++at) {
    if (hashes[at] == listed[at].file.hash) intact[listed[at].number] = listed[at].file;
  }
  return intact;
}

std::string WrittenFiles::line_for(const std::string& target, const Entry& entry) const {
  const WrittenFile& file = entry.file;
  std::ostringstream line;
  line << std::quoted(fs::path(target).lexically_relative(fs::path(path_).parent_path()).string()) << ' '
       << std::quoted(entry.stage) << fmt::format(" {} {} {} {}\n", file.rows, file.size, file.hash, file.recipe);
  return line.str();
}

void WrittenFiles::add(const std::string& stage, const std::vector<std::string>& paths,
                       const std::vector<WrittenFile>& files) {
  for (const std::string& path : paths) check_may_replace(path);
  std::ofstream lines(path_, std::ios::app);
  for (std::size_t at = 0; at < paths.size(); ++at) {
    const std::string target = write_target(paths[at]);
    lines << line_for(target, entries_[target] = {stage, files[at]});
  }
  lines.close();
  if (!lines) throw std::system_error(errno, std::generic_category(), path_ + ": cannot be written");
  sync_to_disk(path_);
}

void WrittenFiles::remove(const std::string& path) {
  const std::string target = write_target(path);
  if (entries_.erase(target) > 0) fs::remove(target);
}

void WrittenFiles::save() const {
  remove_temporaries({path_});
  PendingStream file(path_);
  for (const auto& [target, entry] : entries_) file.stream() << line_for(target, entry);
  file.commit();
}

}  // namespace quinkit::write_rows
