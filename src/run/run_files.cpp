#include "run/run_files.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <set>
#include <utility>

#include "core/hash.hpp"
#include "run/results.hpp"

namespace quinkit {

namespace fs = std::filesystem;
using Content = StageEntry::Content;

RunFiles::RunFiles(const Communicator& comm, std::string output, RunDescription description)
    : comm_(comm),
      output_(std::move(output)),
      parts_(parts_path(output_)),
      description_(std::move(description)),
      part_description_(description_) {
  part_description_.texts["config"].clear();
}

StageRecord RunFiles::copy_to_part(const StageRecord& record) const {
  const std::string path = part_path(record, ".borrowed");
  write_run_file(comm_, path, part_description_, {{record, Content::copy}});
  StageRecord copy;
  comm_.together([&] { copy = find_finished_stage(path, record.name); });
  return copy;
}

void RunFiles::take_up(const std::vector<PlannedStage>& stages) {
  for (const PlannedStage& stage : stages) {
    order_.push_back(stage.config->name);
    if (stage.stored) records_[stage.config->name] = *stage.stored;
  }
}

StageRecord RunFiles::stored(const std::string& name) const { return records_.at(name); }

std::vector<StageEntry> RunFiles::entries_with(const std::optional<StageEntry>& current, bool refer_to_parts) const {
  std::vector<StageEntry> entries;
  for (const std::string& name : order_) {
    if (current && current->record.name == name) {
      entries.push_back(*current);
    } else if (const auto found = records_.find(name); found != records_.end()) {
      entries.push_back({found->second, refer_to_parts && found->second.finished ? Content::reference : Content::copy});
    }
  }
  return entries;
}

std::string RunFiles::part_path(const StageRecord& record, std::string_view suffix) const {
  // Named by what it holds, so that it never replaces a part that the last checkpoint still needs.
  return fmt::format("{}/{:016x}{}.h5", parts_, hash_text(record.name + "/" + record.provenance.identity()), suffix);
}

void RunFiles::save_settled(StageRecord& record, Arrays arrays) const {
  const fs::path path = part_path(record, ".settled");
  write_run_file(comm_, path, part_description_, {{record, Content::arrays, std::move(arrays)}});
  record.settled_part = path.parent_path().filename() / path.filename();
}

void RunFiles::write_part(StageEntry stage) {
  StageRecord& record = stage.record;
  const std::string path = part_path(record, "");
  write_run_file(comm_, path, part_description_, {stage});
  record.file = path;
  records_[record.name] = record;
}

void RunFiles::save_checkpoint(const std::optional<StageEntry>& in_progress) {
  const Stopwatch writing;
  if (in_progress) records_.erase(in_progress->record.name);
  for (const StageEntry& entry : entries_with(std::nullopt, true)) {
    if (entry.record.finished && entry.record.file == output_) write_part({entry.record, Content::copy});
  }
  const std::vector<StageEntry> entries = entries_with(in_progress, true);
  write_run_file(comm_, checkpoint_path(output_), description_, entries);
  has_written_ = true;
  owes_checkpoint_ = false;
  remove_unused_parts(entries);
  checkpoint_seconds_ = writing.seconds();
  since_checkpoint_.restart();
}

void RunFiles::save_stage(const StageEntry& stage) {
  constexpr std::size_t few_stages = 32;
  write_part(stage);
  owes_checkpoint_ = true;
  if (records_.size() <= few_stages || comm_.any(since_checkpoint_.seconds() > 10 * checkpoint_seconds_))
    save_checkpoint(std::nullopt);
}

void RunFiles::list_saved_stages() {
  if (!std::exchange(owes_checkpoint_, false) || !comm_.is_root()) return;
  write_run_file(Communicator(), checkpoint_path(output_), description_, entries_with(std::nullopt, true));
}

void RunFiles::save_result(const std::optional<StageEntry>& last) {
  write_run_file(comm_, output_, description_, entries_with(last, false));
  records_.clear();
  owes_checkpoint_ = false;
  remove_checkpoint();
}

void RunFiles::remove_checkpoint() const {
  comm_.on_root([&] {
    fs::remove(checkpoint_path(output_));

    fs::remove_all(parts_);
  });
}

void RunFiles::remove_unused_parts(const std::vector<StageEntry>& entries) const {
  comm_.on_root([&] {
    if (!fs::exists(parts_)) return;
    std::set<fs::path> needed;
    for (const StageEntry& entry : entries)
      needed.insert(fs::path(entry.record.finished ? entry.record.file : entry.record.settled_part).filename());
    for (const fs::directory_entry& part : fs::directory_iterator(parts_)) {
      if (!needed.contains(part.path().filename())) fs::remove(part);
    }
  });
}

}  // namespace quinkit
