#include "tasks/write/inputs.hpp"

#include "core/error.hpp"
#include "core/hash.hpp"
#include "core/threads.hpp"
#include "io/source/reading.hpp"
#include "tasks/write/task.hpp"

namespace quinkit::write_rows {
namespace {

constexpr Index most_added_columns = 10'000;
/// The program and its libraries.
constexpr double base_bytes = 60e6;

/// A Parquet row group stays in memory until it is complete.
double get_bytes_per_thread(const Source& source) { return source.is_columnar() ? 100e6 : 30e6; }

/// Returns the keys of the rows that `values` refers to, and replaces each row index by the index of its key in those.
Array look_up_keys(const StoredStage& stage, const std::string& keys_name, const Array& values) {
  constexpr Index max_rows_per_read = 1 << 14;
  std::vector<Index> rows = values.to_vector<Index>();
  std::erase(rows, -1);
  sort_without_repeats(rows);
  std::vector<std::string> texts;
  stage.with_array(keys_name, [&](const StoredArray& stored) {
    for (auto row = rows.begin(); row != rows.end();) {
      const auto end = std::lower_bound(row, rows.end(), *row + max_rows_per_read);
      const Range range{*row, *(end - 1) + 1};
      for (const Array block = stored.read(range); row != end; ++row)
        texts.emplace_back(block.text(*row - range.begin));
    }
  });
  for (Index& value : values.values<Index>())
    value = value < 0 ? -1 : std::ranges::lower_bound(rows, value) - rows.begin();
  return Array::of_texts(texts);
}

/// `where`, and then each of `add`, with its key.
std::vector<std::pair<std::string, Node>> results_named(const Settings& settings) {
  std::vector<std::pair<std::string, Node>> named;
  if (settings.has("where")) named.emplace_back("where", *settings.node().find("where"));
  for (const Node& node : settings.has("add") ? settings.node().find("add")->children : std::vector<Node>())
    named.emplace_back("add", node);
  return named;
}

/// Returns how many bytes it has.
double check_result(const OutlineContext& context, const Settings& settings, const Targets& targets,
                    const std::string& key, const Node& node) {
  const ArrayOutline& result = require_result(context.earlier, node.text, settings, key);
  if (result.shape.empty())
    settings.refuse_key(key, fmt::format("{} is one number, and here each row needs one", in_quotes(node.text)));
  if (key == "where" && (row_width(result.shape) != 1 || result.element.kind != Element::Kind::integer))
    settings.refuse_key(key, fmt::format("{} is not a 0 or a 1 for each row, as keep is", in_quotes(node.text)));
  const bool is_own = node.text.starts_with(targets.stage + "/");
  if (is_own && !result.rows_of.empty() && result.rows_of != targets.key) {
    settings.refuse_key(key, fmt::format("{} has a row for each of the {}; set 'rows: {}/{}'", in_quotes(node.text),
                                         result.rows_of, targets.stage, result.rows_of));
  }
  if (key == "add") check_utf8(node.name, [&] { return node.origin.place; });
  if (key == "add" && node.name.empty()) settings.refuse_key(key, "a column needs a name");
  return result.bytes();
}

}  // namespace

int choose_thread_count(const RunView& run, const Source& source) {
  const double available = run.memory ? static_cast<double>(*run.memory) - base_bytes : HUGE_VAL;
  return static_cast<int>(std::clamp<double>(available / get_bytes_per_thread(source), 1, thread_count()));
}

TaskOutline outline(const OutlineContext& context, const Settings& settings) {
  if (context.run == nullptr) settings.refuse_key("task", "write cannot be tuned");
  settings.allow_only_if(settings.has("where"), {"invert"}, "a stage with 'where'");
  const Targets targets(context.comm, *context.run, settings);
  const Index shards_per_rank = divide_up(std::ssize(targets.source.paths), context.ranks);
  const Index thread_count = std::min<Index>(choose_thread_count(*context.run, targets.source), shards_per_rank);
  TaskOutline outline{{{"written", {{}, element_of<Index>}}},
                      base_bytes + static_cast<double>(thread_count) * get_bytes_per_thread(targets.source)};
  for (const auto& [key, node] : results_named(settings))
    outline.bytes += check_result(context, settings, targets, key, node) /
                     static_cast<double>(std::min(context.ranks, std::ssize(targets.source.paths)));
  check_targets(context.comm, *context.run, settings, targets);
  return outline;
}

Inputs::Inputs(const SourceContext& context, const Settings& settings, const Targets& targets)
    : comm_(context.comm), settings_(settings), targets_(targets), stamps_(stamp_files(comm_, targets.source.paths)) {
  const StageRecord record = context.earlier_stage(targets.stage);
  check_source(record);
  recipe_ = hash_text(
      fmt::format("{} {} {} {}", record.provenance.identity(), targets.key, settings.truth("invert"), kind().revision));
  std::optional<StoredStage> stage;
  comm_.together([&] {
    stage.emplace(record);
    const std::string offsets = targets.prefix() + "source/offsets";
    if (stage->has(offsets)) offsets_ = stage->read(offsets).to_vector<Index>();
    // The results of a stage that appends to an index start with that index's rows.
    if (offsets_.size() > stamps_.size() + 1)
      offsets_.erase(offsets_.begin(), offsets_.end() - std::ssize(stamps_) - 1);
    for (const std::string& name : stage->names())
      stage->with_array(name, [&](const StoredArray& stored) { reading_.merge(stored.reading()); });
  });
  for (const auto& [key, node] : results_named(settings))
    results_.push_back(open_result(context, key, node, stage.value()));
}

void Inputs::check_source(const StageRecord& record) {
  const std::vector<std::string>& paths = targets_.source.paths;
  std::vector<InputFile> read = record.provenance.inputs;
  std::erase_if(read, [&](const InputFile& input) { return input.key != targets_.path(); });
  if (read.size() != paths.size()) {
    refuse("{}: {} read {} there, and now there are {}; run again", targets_.source.settings.where(), targets_.stage,
           counted(std::ssize(read), "file"), paths.size());
  }
  KnownHashes known;
  for (std::size_t shard = 0; shard < paths.size(); ++shard) {
    if (read[shard].stamp.vouches_for(stamps_[shard])) known[paths[shard]] = read[shard].hash;
  }
  const std::vector<std::uint64_t> hashes = hash_files(comm_, paths, stamps_, known);
  for (std::size_t shard = 0; shard < paths.size(); ++shard) {
    if (hashes[shard] != read[shard].hash)
      refuse("{}: has changed since {} read it, so the results are not for its rows; run again", paths[shard],
             targets_.stage);
  }
}

Inputs::Result Inputs::open_result(const SourceContext& context, const std::string& key, const Node& node,
                                   const StoredStage& owner) {
  const std::size_t slash = node.text.find('/');
  Result result{key, node.name, nullptr, node.text.substr(slash + 1)};
  std::string keys;
  comm_.together([&] {
    result.stage = std::make_shared<StoredStage>(context.earlier_stage(node.text.substr(0, slash)));
    result.stage->with_array(result.name, [&](const StoredArray& stored) {
      keys = stored.row_keys();
      if (stored.value_names().ends_with("action_names")) result.names = result.stage->read(stored.value_names());
    });
  });
  const Array values = result.stage->read_rows(comm_, result.name);
  recipe_ = hash_text(key + " " + node.name, recipe_ + checksum_of(comm_, values));
  for (const std::string& name : result.names ? result.names->texts() : std::vector<std::string>())
    recipe_ = hash_text(name, recipe_);

  if (offsets_.empty() && stamps_.size() > 1)
    settings_.refuse_key(
        "rows", fmt::format("the stage does not record which shard of {} each row came from", in_quotes(targets_.key)));
  if (offsets_.empty()) offsets_ = {0, values.total_rows()};
  if (values.total_rows() != offsets_.back())
    settings_.refuse_key(key, fmt::format("{} has {}, but there are {} to write", in_quotes(node.text),
                                          counted(values.total_rows(), "row"), offsets_.back()));
  if (values.width() > most_added_columns)
    settings_.refuse_key(key, fmt::format("{} has {} columns, and {} may be added; export it", in_quotes(node.text),
                                          values.width(), most_added_columns));
  const std::string own_keys = targets_.prefix() + "keys";
  if (!keys.empty() && owner.has(own_keys) &&
      checksum_of(comm_, result.stage->read_rows(comm_, keys)) != checksum_of(comm_, owner.read_rows(comm_, own_keys)))
    settings_.refuse_key(key, fmt::format("the rows of {} have other keys, or another order, than those to write",
                                          in_quotes(node.text)));
  comm_.together([&] {
    for (Index row = 0; key == "where" && row < values.rows().size(); ++row) {
      if (const Index value = integer_at(values, row); value != 0 && value != 1)
        settings_.refuse_key(key, fmt::format("{} is {} in row {}, and must be 0 or 1", in_quotes(node.text), value,
                                              values.rows().begin + row));
    }
  });
  return result;
}

RowChanges Inputs::changes_for(Index shard) const {
  RowChanges changes{.file = targets_.source.paths[shard]};
  if (offsets_.empty()) return changes;
  const Range rows{offsets_[shard], offsets_[shard + 1]};
  changes.rows = rows.size();
  for (const Result& result : results_) {
    Array values;
    std::optional<Array> names = result.names;
    result.stage->with_array(result.name, [&](const StoredArray& stored) {
      values = stored.read(rows);
      if (result.key == "add" && result.name.ends_with("keeper") && !stored.value_names().empty())
        names = look_up_keys(*result.stage, stored.value_names(), values);
    });
    for (Index row = 0; result.key == "where" && row < rows.size(); ++row)
      changes.kept.push_back((integer_at(values, row) == 1) != settings_.truth("invert"));
    for (Index column = 0; result.key == "add" && column < values.width(); ++column) {
      const std::string name = values.width() == 1 ? result.column : fmt::format("{}_{}", result.column, column);
      changes.check_is_free(name);
      changes.added.push_back({name, values, column, names});
    }
  }
  return changes;
}

void Inputs::check_unchanged(Index shard) const {
  const std::string& path = targets_.source.paths[shard];
  // Not the inode, since nodes may number a file in their own ways.
  if (const FileStamp now = stamp_of(path); now.size != stamps_[shard].size || now.changed != stamps_[shard].changed)
    refuse("{}: has changed since {} read it, so the results are not for its rows; run again", path, targets_.stage);
}

}  // namespace quinkit::write_rows
