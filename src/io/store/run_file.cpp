#include "io/store/run_file.hpp"

#include <filesystem>

#include "core/error.hpp"
#include "core/text.hpp"

namespace quinkit {
namespace {

void reading(const std::string& path, const std::function<void()>& work) {
  try {
    work();
  } catch (const h5::Error& error) {
    refuse("{}: is damaged, or was not written by Quinkit ({})", path, error.what());
  }
}

std::vector<StageRecord> records_in(const std::string& path, bool follow_parts) {
  std::vector<StageRecord> records;
  stamp_of(path);
  reading(path, [&] {
    const h5::Handle file = h5::open_file(path);
    if (!h5::has_attribute(file, "format_version")) throw h5::Error("it has no format_version");
    const Index version = h5::read_attribute(file, "format_version").values<Index>().front();
    if (version > format_version) {
      refuse("{}: has format version {}, and this Quinkit reads up to {}; use a newer one", path, version,
             format_version);
    }
    for (const std::string& name : h5::read_texts(file, "stages")) {
      const h5::Handle group = h5::open_object(file, name);
      if (const std::string part = h5::read_text(group, "part"); follow_parts && !part.empty()) {
        const std::string part_path = std::filesystem::path(path).parent_path() / part;
        if (!std::filesystem::exists(part_path)) refuse("{}: its part {} is missing", path, part_path);
        records.push_back(records_in(part_path, false).at(0));
      } else {
        records.push_back(read_record(group, name));
        records.back().file = path;
      }
    }
  });
  return records;
}

}  // namespace

std::vector<StageRecord> read_records(const std::string& path) { return records_in(path, true); }

std::string read_config(const std::string& path) {
  std::string config;
  reading(path, [&] { config = h5::read_free_text(h5::open_file(path), "config"); });
  return config;
}

RunDescription read_description(const std::string& path) {
  RunDescription description;
  reading(path, [&] {
    const h5::Handle file = h5::open_file(path);
    for (const char* name : {"version", "device"}) description.texts[name] = h5::read_free_text(file, name);
    if (h5::has_attribute(file, "config_file"))
      description.texts["config_file"] = h5::read_free_text(file, "config_file");
    for (const char* name : {"ranks", "threads"})
      description.numbers[name] = h5::read_attribute(file, name).values<Index>().front();
  });
  return description;
}

StageRecord find_finished_stage(const std::string& path, const std::string& stage) {
  std::vector<std::string> names;
  for (const StageRecord& record : read_records(path)) {
    names.push_back(record.name);
    if (record.name != stage) continue;
    if (!record.finished) refuse("{}: the stage {} is not finished; run its config again", path, in_quotes(stage));
    return record;
  }
  refuse("{}: has no stage {}; {}", path, in_quotes(stage), suggest(stage, names));
}

StoredStage::StoredStage(const StageRecord& record)
    : file_(record.file), stage_(record.name), version_(record.version), settings_(record.provenance.settings) {
  reading(file_, [&] {
    group_ = h5::open_object(h5::open_file(file_), stage_);
    names_ = h5::datasets_under(group_);
  });
  if (record.settled_part.empty()) return;
  const std::string part = std::filesystem::path(file_).parent_path() / record.settled_part;
  if (!std::filesystem::exists(part)) refuse("{}: its part {} is missing", file_, part);
  settled_ = std::make_unique<StoredStage>(StageRecord{.name = stage_, .file = part});
  names_.insert(names_.end(), settled_->names_.begin(), settled_->names_.end());
}

bool StoredStage::has(const std::string& name) const { return std::count(names_.begin(), names_.end(), name) > 0; }

bool StoredStage::has_state() const {
  return std::any_of(names_.begin(), names_.end(), [](const auto& name) { return name.starts_with(state_prefix); });
}

void StoredStage::with_array(const std::string& name, const std::function<void(const StoredArray&)>& use) const {
  if (!has(name)) {
    refuse("{}: the stage {} has no result {}; {}", file_, in_quotes(stage_), in_quotes(name), suggest(name, names_));
  }
  if (settled_ && settled_->has(name)) return settled_->with_array(name, use);
  reading(file_, [&] { use(StoredArray(group_, name)); });
}

Array StoredStage::read(const std::string& name) const {
  Array array;
  with_array(name, [&](const StoredArray& stored) { array = stored.read_whole(); });
  return array;
}

void StoredStage::check_fits(const std::string& name, Index values) const {
  with_array(name, [&](const StoredArray& stored) {
    if (stored.total_rows() * row_width(stored.shape()) == values) return;
    refuse(
        "{0}: the work kept for {1} does not fit its input, which the Quinkit that began it read in another way; "
        "discard it with --redo {2}",
        file_, in_quotes(stage_), stage_);
  });
}

Array StoredStage::read_rows(const Communicator& comm, const std::string& name, std::optional<Range> rows) const {
  Array array;
  comm.together([&] {
    with_array(name, [&](const StoredArray& stored) {
      array = stored.read(rows.value_or(comm.my_share(stored.total_rows())));
    });
  });
  return array;
}

void StoredStage::verify(const Communicator& comm) const {
  std::vector<std::uint64_t> sums;
  comm.together([&] {
    for (const std::string& name : names_) {
      with_array(name, [&](const StoredArray& stored) {
        sums.push_back(stored.stream(comm.my_share(stored.total_rows()), [](const Array&) {}));
      });
    }
  });
  comm.sum(sums);
  comm.on_root([&] {
    for (std::size_t i = 0; i < names_.size(); ++i) {
      with_array(names_[i], [&](const StoredArray& stored) { stored.verify(sums[i]); });
    }
  });
}

}  // namespace quinkit
