#include "run/stage_cache.hpp"

#include <filesystem>

#include "core/error.hpp"
#include "io/store/run_file.hpp"
#include "run/results.hpp"

namespace quinkit {

std::string StageCache::label_of(const std::string& stage, const Provenance& provenance) {
  std::string label = stage + "/" + Provenance{provenance.settings, provenance.limits, provenance.upstream}.identity();
  for (const InputFile& input : provenance.inputs) label += "\n" + input.path;
  return label;
}

void StageCache::update(const Communicator& comm, const std::string& output) {
  if (!comm.is_root()) return;
  auto& listed = by_output_[output];
  for (const auto& [files, entry] : listed) files->erase(entry);
  listed.clear();
  std::vector<StageRecord> records;
  try {
    records = read_records(std::filesystem::exists(checkpoint_path(output)) ? checkpoint_path(output) : output);
  } catch (const InputError&) {
    return;
  }
  for (const StageRecord& record : records) {
    if (!record.finished || record.version < format_version) continue;
    Index newest = 0;
    for (const InputFile& input : record.provenance.inputs) newest = std::max(newest, input.stamp.changed);
    Files& files = by_label_[label_of(record.name, record.provenance)];
    listed.emplace_back(&files, files.emplace(newest, record.file));
  }
}

std::vector<std::string> StageCache::find(const Communicator& comm, const std::string& label) const {
  constexpr std::size_t most = 3;
  std::vector<std::string> files;
  if (const auto found = by_label_.find(label); found != by_label_.end()) {
    for (auto each = found->second.begin(); each != found->second.end() && files.size() < most; ++each)
      files.push_back(each->second);
  }
  return comm.gather_all(files);
}

}  // namespace quinkit
