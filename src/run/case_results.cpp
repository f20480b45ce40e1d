#include "run/case_results.hpp"

#include <filesystem>
#include <set>

#include "core/error.hpp"
#include "io/rewrite/value.hpp"
#include "io/source/stage_inputs.hpp"
#include "run/results.hpp"

namespace quinkit {
namespace {

namespace fs = std::filesystem;
using Cells = std::vector<std::pair<std::string, std::string>>;

/// The task's own list comes first, as it starts with what matters most.
std::vector<std::string> results_in_order(const StoredStage& stage, const TaskKind& kind) {
  std::vector<std::string> names = stage.names();
  std::erase_if(names, is_internal);
  std::ranges::stable_sort(
      names, {}, [&](const std::string& name) { return std::ranges::find(kind.results, name, &ResultHelp::name); });
  return names;
}

void add_numbers(const StageRecord& record, const TaskKind& kind, Cells& cells) {
  constexpr Index most_parameters = 16;
  const StoredStage stage(record);
  for (const std::string& name : results_in_order(stage, kind)) {
    stage.with_array(name, [&](const StoredArray& stored) {
      const std::string column = record.name + "/" + name;
      if (stored.shape().empty()) cells.emplace_back(column, format_number(stored.read_whole(), 0));
      if (stored.shape().size() != 1 || stored.row_keys() != "names" || stored.total_rows() > most_parameters) return;
      const Array keys = stage.read(stored.row_keys());
      for (Index row = 0; row < keys.total_rows(); ++row)
        cells.emplace_back(fmt::format("{}/{}", column, keys.text(row)), format_number(stored.read_whole(), row));
    });
  }
}

class CaseReader {
 public:
  /// Nothing unless the case's result is current.
  std::optional<Cells> read(const RunConfig& config) {
    if (fs::exists(checkpoint_path(config.output)) || read_config(config.output) != config.resolved) return {};
    Cells cells;
    double seconds = 0;
    const std::vector<StageRecord> records = read_records(config.output);
    for (std::size_t at = 0; at < records.size(); ++at) {
      if (!std::ranges::equal(
              records[at].provenance.inputs, find_inputs(alone_, config.stages.at(at).settings).files,
              [&](const InputFile& before, const InputFile& now) { return is_unchanged(before, now.path); }))
        return {};
      add_numbers(records[at], *config.stages[at].kind, cells);
      seconds += records[at].seconds();
    }
    cells.emplace_back("seconds", fmt::format("{:.4g}", seconds));
    return cells;
  }

 private:
  bool is_unchanged(const InputFile& before, const std::string& path) {
    const FileStamp stamp = stamp_of(path);

    if (before.stamp.vouches_for(stamp)) return true;
    if (!hashes_.contains(path)) hashes_[path] = hash_files(alone_, {path}, {stamp}).front();
    return hashes_[path] == before.hash;
  }

  Communicator alone_;
  std::map<std::string, std::uint64_t> hashes_;
};

}  // namespace

Comparison compare_cases(const Experiment& experiment, const std::map<Index, std::string>& errors) {
  const Sweep& sweep = experiment.sweep();
  Comparison table{{"case"}};
  for (const Node& key : sweep.keys().children) table.header.push_back(key.name);
  table.header.emplace_back("status");

  CaseReader reader;
  std::vector<TextMap> found(sweep.cases());
  std::set<std::string> known{"seconds"};
  for (Index number = 0; number < sweep.cases(); ++number) {
    const std::string output = case_path(experiment.output(), number);
    std::optional<Cells> cells;
    try {
      if (!errors.contains(number) && fs::exists(output)) cells = reader.read(experiment.config_of(number));
    } catch (const InputError&) {
      cells.reset();  // running that case says what is wrong
    }
    for (const auto& [name, value] : cells.value_or(Cells())) {
      found[number][name] = value;
      if (known.insert(name).second) table.header.push_back(name);
    }
    found[number]["status"] = cells ? "finished" : errors.contains(number) ? "failed" : "unfinished";
    if (cells) found[number]["file"] = fs::path(output).filename();
    if (errors.contains(number)) found[number]["error"] = errors.at(number);
  }
  table.header.insert(table.header.end(), {"seconds", "file", "error"});
  for (Index number = 0; number < sweep.cases(); ++number) {
    std::vector<std::string>& row = table.rows.emplace_back(sweep.values(number));
    row.insert(row.begin(), std::to_string(number));
    while (row.size() < table.header.size()) row.push_back(found[number][table.header[row.size()]]);
  }
  return table;
}

}  // namespace quinkit
