#include "run/run_config.hpp"

#include <filesystem>
#include <utility>

#include "config/yaml.hpp"
#include "core/error.hpp"
#include "core/hash.hpp"
#include "core/text.hpp"
#include "io/byte_file.hpp"
#include "io/source/reading.hpp"

namespace quinkit {
namespace {

namespace fs = std::filesystem;

Node read_document(const Communicator& comm, const RunRequest& request) {
  std::string text;
  comm.on_root([&] {
    text = ByteFile(request.config).read_some(0, largest_config_bytes + 1);
    if (text.size() > largest_config_bytes)
      refuse("{}: a config may have {} MiB; is this a data file?", request.config, largest_config_bytes >> 20);
  });
  comm.broadcast(text);
  if (!text.contains('\n')) std::ranges::replace(text, '\r', '\n');  // which yaml-cpp takes for no line end
  Node root = parse_yaml(text, {request.config, fs::absolute(request.config).parent_path()}, true);
  if (!root.is(Node::Form::map))
    refuse("{}: a config is a YAML map with the key 'stages'; see quinkit help config", request.config);

  for (const std::string& assignment : request.assignments) {
    const std::size_t sign = assignment.find('=');
    if (sign == std::string::npos)
      refuse("--set takes PATH=VALUE, such as stages.clusters.k=20, not {}", in_quotes(assignment));
    const std::string path = assignment.substr(0, sign);
    set_path(root, path, parse_yaml(assignment.substr(sign + 1), {"--set " + path, fs::current_path()}, false));
  }
  const Node* output = root.find("output");
  if (!request.output.empty() || output == nullptr || output->is(Node::Form::null)) {
    const std::string name = request.output.empty() ? fs::path(request.config).stem().string() + ".h5" : request.output;
    set_path(root, "output", {.form = Node::Form::scalar, .text = name, .origin = {"--output", fs::current_path()}});
  }
  return root;
}

StageConfig parse_stage(const Node& stage, const std::vector<std::string>& all_names) {
  const std::string where = "stages." + stage.name;
  const auto is_odd = [](char letter) {
    return letter == '/' || letter == '.' || static_cast<unsigned char>(letter) < ' ';
  };
  if (stage.name.empty() || stage.name.size() > 100 || std::any_of(stage.name.begin(), stage.name.end(), is_odd)) {
    refuse("{}: {} cannot name a stage; use up to 100 letters, without '/' or '.'", stage.origin.place,
           in_quotes(stage.name));
  }
  check_utf8(stage.name, [&] { return stage.origin.place; });
  if (stage.find("task") == nullptr && stage.origin.place.starts_with("--set") && !all_names.empty()) {
    refuse("{}: there is no stage {}; {}", stage.origin.place, in_quotes(stage.name), suggest(stage.name, all_names));
  }
  const TaskKind& kind = kind_of(stage, where);
  return {stage.name, &kind, Settings(stage, kind.keys, where)};
}

/// Keeps the files of a sweep's cases apart, unless their names are swept. Returns whether there are any.
bool number_outputs(const TaskKind& kind, const Sweep& sweep, Index number, Node& stage) {
  bool has_any = false;
  for (const Key& key : kind.keys) {
    Node* const output = key.names_output ? stage.find(key.name) : nullptr;
    if (output == nullptr || sweep.keys().find(fmt::format("stages.{}.{}", stage.name, key.name)) != nullptr) continue;
    std::string& path = output->text;
    const std::size_t plain = compression_of(path) == Compression::none ? path.size() : path.rfind('.');
    path = path.ends_with('/') ? fmt::format("{}{}/", path, number)
                               : case_path(path.substr(0, plain), number) + path.substr(plain);
    has_any = true;
  }
  return has_any;
}

/// Takes out a value whose keys are of the user's choosing, so that it is checked apart from the keys around it.
Node take(Node& root, const std::string& name) {
  Node* const written = root.find(name);
  return written != nullptr ? std::exchange(*written, Node{.name = name}) : Node{.name = name};
}

/// Whether writing out a general default, at any depth, would take the place of a saved stage's or another source's.
bool takes_other_defaults(const Settings& settings) {
  return settings.has_own_defaults() || std::ranges::any_of(settings.keys(), [&](const Key& key) {
           const bool is_nested = settings.is_map(key.name) && (key.children != nullptr || key.stage_keys);
           return is_nested && (key.inherits_defaults || takes_other_defaults(settings.map(key.name)));
         });
}

}  // namespace

RunView RunConfig::view() const {
  RunView run{.config_file = file, .output = output, .memory = memory, .gpu_memory = gpu_memory, .scratch = scratch};
  for (const StageConfig& stage : stages) run.stages.emplace_back(stage.name, &stage.settings);
  return run;
}

const Keys& top_level_keys() {
  using Type = Key::Type;
  static const Keys checkpoint{
      {.name = "every", .type = Type::duration, .help = "The time between checkpoints"},
      {.name = "steps", .type = Type::integer, .help = "The steps between checkpoints", .minimum = 1},
  };
  static const Keys keys{
      {.name = "seed", .type = Type::integer, .help = "Decides every random choice", .fallback = "0", .minimum = 0},
      {.name = "output",
       .type = Type::path,
       .help =
           "The result file, whose folders are made; if not set, the config's name with .h5 in the working directory"},
      {.name = "report",
       .type = Type::truth,
       .help = "Whether a finished run also writes its report, beside the result (false if not set)"},
      {.name = "store_samples",
       .type = Type::truth,
       .help =
           "Whether results and reports contain samples of the input's rows and text, for plots (false if not set)"},
      {.name = "checkpoint",
       .type = Type::map,
       .help = "If not set, one comes every 10 minutes, or less often if that would cost over 5% of the run",
       .children = &checkpoint},
      {.name = "memory",
       .type = Type::size,
       .help = "What one rank may use for a corpus or for k-means, which stream the rest. If not set, its part of what "
               "is free"},
      {.name = "gpu_memory",
       .type = Type::size,
       .help = "What k-means may use of one rank's GPU; the rest of the rows come from the host. If not set, what is "
               "free"},
      {.name = "scratch",
       .type = Type::path,
       .help = "The folder for what does not fit in memory; if not set, beside the output"},
      {.name = "stages", .type = Type::map, .help = "Each stage's name and its keys, in the order to run them"},
      {.name = "sweep",
       .type = Type::map,
       .help =
           "A list of values for each of some dotted paths; every combination is run, with a result file of its own"},
  };
  return keys;
}

Experiment::Experiment(const Communicator& comm, const RunRequest& request)
    : root_(read_document(comm, request)), file_(request.config) {
  sweep_ = Sweep(take(root_, "sweep"), root_);
  for (const std::string& assignment : request.assignments) {
    if (const std::string path = split(assignment, '=').front(); sweep_.keys().find(path) != nullptr)
      refuse("--set: {0} is swept; change its list with --set 'sweep.{0}=[...]', or drop the sweep with --set sweep=",
             path);
  }
  if (request.case_stride && !request.only_case) refuse("--stride needs --case, the first case to run");
  const Index stride = std::min(request.case_stride.value_or(request.only_case ? sweep_.cases() : 1), sweep_.cases());
  for (Index number = request.only_case.value_or(0); number < sweep_.cases(); number += stride)
    wanted_cases_.push_back(number);
  if (wanted_cases_.empty() && !request.case_stride) {
    refuse("--case: {} has {}, counted from 0", request.config,
           sweep_.empty() ? "no sweep, and so 1 case" : counted(sweep_.cases(), "case"));
  }

  Node rest = root_;
  const Node stages = take(rest, "stages");
  const Settings top(rest, top_level_keys(), "");
  if (!stages.is(Node::Form::map) || stages.children.empty()) {
    refuse("{}: the key 'stages' must be a map of at least one stage, each under its name; see quinkit help config",
           request.config);
  }
  output_ = top.text("output");
  wants_report_ = top.truth("report");
  if (!top.has("checkpoint")) return;
  const Settings checkpoint = top.map("checkpoint");
  if (checkpoint.has("every")) checkpoint_.seconds = checkpoint.seconds("every");
  if (checkpoint.has("steps")) checkpoint_.steps = checkpoint.integer("steps");
}

RunConfig Experiment::config_of(Index number) const {
  Node root = root_;
  if (!sweep_.empty()) {
    sweep_.apply(number, root);
    root.find("output")->text = case_path(output_, number);
    take(root, "report");
  }
  Node stages = take(root, "stages");
  const Settings top(root, top_level_keys(), "");
  RunConfig config{static_cast<std::uint64_t>(top.integer("seed")), top.text("output")};
  config.file = file_;
  config.stores_samples = top.truth("store_samples");
  if (top.has("memory")) config.memory = top.bytes("memory");
  if (top.has("gpu_memory")) config.gpu_memory = top.bytes("gpu_memory");
  // Runs may share a folder, so each has its own in it.
  const fs::path output = fs::path(config.output).lexically_normal();
  config.scratch = top.has("scratch") ? fmt::format("{}/{}.{:016x}.scratch", top.text("scratch"),
                                                    output.filename().string(), hash_text(output.string()))
                                      : config.output + ".scratch";
  std::vector<std::string> names;
  for (Node& stage : stages.children) {
    config.stages.push_back(parse_stage(stage, names));
    if (!sweep_.empty() && number_outputs(*config.stages.back().kind, sweep_, number, stage))
      config.stages.back() = parse_stage(stage, names);
    names.push_back(stage.name);
    const Settings& settings = config.stages.back().settings;
    stage = takes_other_defaults(settings) ? settings.as_written() : settings.node();
  }
  Node resolved = top.node();
  resolved.children.push_back(stages);
  config.resolved = to_yaml(resolved) + "\n";
  return config;
}

}  // namespace quinkit
