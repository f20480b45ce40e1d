#include "tasks/write/targets.hpp"

#include "core/error.hpp"
#include "io/columnar/columnar_writer.hpp"
#include "io/pending_file.hpp"
#include "io/rewrite/rewrite.hpp"
#include "io/source/stage_inputs.hpp"
#include "tasks/write/written_files.hpp"

namespace quinkit::write_rows {
namespace {

namespace fs = std::filesystem;

const Settings& earlier_stage(const RunView& run, const Settings& settings) {
  const std::string name = split(settings.text("rows"), '/').front();
  std::vector<std::string> names;
  for (const auto& [each, stage] : run.stages) {
    if (stage->where() == settings.where()) break;
    if (each == name) return *stage;
    names.push_back(each);
  }
  settings.refuse_key("rows", fmt::format("there is no earlier stage {}{}", in_quotes(name),
                                          names.empty() ? "" : "; " + suggest(name, names)));
}

bool tunes(const Settings& stage) { return stage.is_map("objective") && stage.map("objective").has("stage"); }

Settings reader_of_rows(const RunView& run, const Settings& settings) {
  const Settings& stage = earlier_stage(run, settings);
  return tunes(stage) ? stage.map("objective").map("stage") : stage;
}

std::string source_key_in(const Settings& stage, const Settings& settings) {
  std::vector<std::string> sources;
  for (const Key& key : stage.keys()) {
    if (key.type_name == "SOURCE" && stage.is_map(key.name) && stage.map(key.name).has("path"))
      sources.push_back(key.name);
  }
  const std::string& rows = settings.text("rows");
  const std::size_t slash = rows.find('/');
  std::string key = slash != std::string::npos ? rows.substr(slash + 1)
                    : stage.has("contexts")    ? "contexts"
                    : stage.has("matrix")      ? "matrix"
                                               : "data";
  if (std::ranges::contains(sources, key)) return key;
  settings.refuse_key("rows",
                      fmt::format("{} reads no files as {}{}", stage.where(), in_quotes(key),
                                  sources.empty() ? "; name the stage that does" : "; " + suggest(key, sources)));
}

/// Each shard's path below the folder that holds them all and their partition directories.
std::vector<std::string> names_below(const Source& source, const fs::path& to) {
  const std::vector<std::string>& paths = source.paths;
  fs::path common = fs::path(paths.front()).lexically_normal().parent_path();
  const auto below = [&](const std::string& path) {
    return fs::path(path).lexically_normal().lexically_relative(common);
  };
  for (const std::string& path : paths) {
    while (*below(path).begin() == "..") common = common.parent_path();
  }
  const std::size_t key_count = source.get_partition(0).size();
  while (parse_hive_partition(below(paths.front())).size() < key_count) common = common.parent_path();
  std::vector<std::string> names;
  names.reserve(paths.size());
  for (const std::string& path : paths) names.push_back(to / below(path));
  return names;
}

}  // namespace

Targets::Targets(const Communicator& comm, const RunView& run, const Settings& settings)
    : stage(split(settings.text("rows"), '/').front()),
      key(source_key_in(reader_of_rows(run, settings), settings)),
      is_tuned(tunes(earlier_stage(run, settings))),
      source(comm, reader_of_rows(run, settings).map(key)),
      is_folder(settings.text("to").ends_with('/')) {
  const std::string& to = settings.text("to");
  if (source.format == "mtx")
    settings.refuse_key("rows", "Matrix Market files have no rows to write; export the results");
  if (is_folder) {
    if (const std::string obstacle = obstacle_to_copying(source.format, settings.has("add")); !obstacle.empty())
      settings.refuse_key("to", obstacle + "; name one .csv, .jsonl or .parquet file");
    files = names_below(source, to);
    return;
  }
  const std::string format = format_of_name(to);
  const bool is_text = format == "jsonl" || plain_extension(to) == "csv" || plain_extension(to) == "tsv";
  if (!is_text && (format != "parquet" || compression_of(to) != Compression::none))
    settings.refuse_key(
        "to", "must end in / for a folder, in .parquet, or in .csv, .tsv or .jsonl, which .gz or .zst may follow");
  if (!is_text) require_arrow(to);
  files = {to};
  for (std::size_t shard = 0; source.paths.size() > 1 && shard < source.paths.size(); ++shard)
    parts.push_back(fmt::format("{}.parts/{}", to, shard));
}

std::set<std::string> inputs_of(const RunView& run) {
  std::set<std::string> paths{write_target(run.config_file)};
  for (const auto& [name, stage] : run.stages) {
    const StageInputs inputs = find_inputs(Communicator(), *stage);
    for (const InputFile& input : inputs.files) paths.insert(write_target(input.path));
    for (const std::string& argument : inputs.arguments) paths.insert(write_target(argument));
  }
  return paths;
}

void check_targets(const Communicator& comm, const RunView& run, const Settings& settings, const Targets& targets) {
  const WrittenFiles written(comm, run.output);
  comm.on_root([&] {
    const std::set<std::string> inputs = inputs_of(run);
    std::map<std::string, std::string> taken{{write_target(run.output), "the run's output"}};
    for (const auto& [name, stage] : run.stages) {
      if (stage->where() == settings.where()) break;
      if (!stage->is("task", "write")) continue;
      for (const std::string& file : Targets(Communicator(), run, *stage).files)
        taken.emplace(write_target(file), "written by " + stage->where());
    }
    const auto is_source_path = make_path_matcher(targets.source.settings, "path");
    for (const std::string& file : targets.files) {
      const std::string target = write_target(file);
      if (inputs.contains(target))
        settings.refuse_key("to", fmt::format("{} is an input, and would be lost; choose another place", target));
      if (const auto [other, is_new] = taken.emplace(target, "the name of another shard"); !is_new)
        settings.refuse_key("to", fmt::format("{} is also {}; choose another place", target, other->second));
      if (is_source_path(file))
        settings.refuse_key("to", fmt::format("the next run would read {} as a shard of {}; choose another place",
                                              target, targets.source.settings.where()));
      written.check_may_replace(file);
      for (fs::path folder = fs::path(target).parent_path(); !fs::is_directory(folder); folder = folder.parent_path()) {
        if (fs::exists(folder)) settings.refuse_key("to", fmt::format("{} is a file, and no folder", folder.string()));
      }
    }
    for (const std::string& part : targets.parts) written.check_may_replace(part);
  });
}

}  // namespace quinkit::write_rows
