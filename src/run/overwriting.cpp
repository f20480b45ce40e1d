#include "run/overwriting.hpp"

#include <sys/stat.h>

#include <filesystem>

#include "core/error.hpp"
#include "io/pending_file.hpp"
#include "io/source/stage_inputs.hpp"
#include "run/comparison.hpp"
#include "run/output_lock.hpp"
#include "run/report.hpp"
#include "run/results.hpp"

namespace quinkit {
namespace {

namespace fs = std::filesystem;

/// The files that exist and are about to be replaced or removed.
class Targets {
 public:
  void add(const std::string& path, const std::string& role) {
    if (const std::optional<Identity> identity = identify(write_target(path))) roles_.emplace(*identity, role);
  }

  bool empty() const { return roles_.empty(); }

  /// `what` says what the file is to the run.
  void check(const std::string& path, const std::string& what) const {
    for (const fs::path& place : {fs::path(path), fs::path(write_target(path)).parent_path()}) {
      const std::optional<Identity> identity = identify(place);
      if (!identity || !roles_.contains(*identity)) continue;
      refuse("{}, {}, is also {}, and would be lost; choose another name to write to", path, what,
             roles_.at(*identity));
    }
  }

 private:
  using Identity = std::pair<dev_t, ino_t>;

  static std::optional<Identity> identify(const std::string& path) {
    struct stat status{};
    return stat(path.c_str(), &status) == 0 ? std::optional(Identity(status.st_dev, status.st_ino)) : std::nullopt;
  }

  std::map<Identity, std::string> roles_;
};

/// A folder in a file's place is refused when it is to be written.
void add_file(Targets& targets, const std::string& path, const std::string& role) {
  if (std::error_code absent; !fs::is_directory(path, absent)) targets.add(path, role);
}

Targets targets_of(const Experiment& experiment) {
  const bool is_sweep = !experiment.sweep().empty();
  Targets targets;
  for (Index number = 0; number < experiment.sweep().cases(); ++number) {
    const std::string output = is_sweep ? case_path(experiment.output(), number) : experiment.output();
    add_file(targets, output, is_sweep ? fmt::format("the output of case {}", number) : "the output");
    add_file(targets, checkpoint_path(output), "the output's checkpoint");
    add_file(targets, lock_path(output), "the output's lock");
    targets.add(parts_path(output), "among the checkpoint's parts");
  }
  const std::string result = is_sweep ? comparison_path(experiment.output()) : experiment.output();
  if (is_sweep) add_file(targets, result, "the sweep's table");
  if (is_sweep) add_file(targets, lock_path(result), "the lock of the sweep's table");
  if (experiment.wants_report()) add_file(targets, report_path(result), "the report");
  return targets;
}

/// Nothing for a case that is not valid, which says so when it is run.
std::vector<std::pair<std::string, std::string>> inputs_of(const Experiment& experiment, Index number) {
  std::vector<std::pair<std::string, std::string>> found;
  try {
    for (const StageConfig& stage : experiment.config_of(number).stages) {
      const StageInputs inputs = find_inputs(Communicator(), stage.settings);
      for (const InputFile& input : inputs.files)
        found.emplace_back(input.path, "read as " + stage.settings.path_of(input.key));
      for (const std::string& path : inputs.arguments)
        found.emplace_back(path, "named by the command of " + stage.settings.where());
    }
  } catch (const InputError&) {
    return found;
  }
  return found;
}

/// An input that has been moved along with its result is known by its contents.
bool holds(const std::string& path, const InputFile& input) {
  if (std::error_code absent; fs::exists(input.path, absent) || !fs::is_regular_file(path, absent)) return false;
  const FileStamp stamp = stamp_of(path);
  return stamp.size == input.stamp.size && hash_files(Communicator(), {path}, {stamp}).front() == input.hash;
}

}  // namespace

void check_run_spares_inputs(const Communicator& comm, const RunRequest& request, const Experiment& experiment) {
  comm.on_root([&] {
    const Targets targets = targets_of(experiment);
    targets.check(request.config, "the config");
    for (Index number = 0; !targets.empty() && number < experiment.sweep().cases(); ++number) {
      for (const auto& [path, what] : inputs_of(experiment, number)) targets.check(path, what);
    }
  });
}

void check_copy_spares_inputs(const std::string& result, const std::string& destination) {
  const std::string role = "the file to write, " + destination;
  Targets target;
  add_file(target, destination, role);
  if (target.empty()) return;
  target.check(result, "the result itself");
  if (is_comparison(result)) {
    const Comparison comparison = Comparison::load(result);
    for (const std::vector<std::string>& row : comparison.rows) {
      const fs::path file = fs::path(result).replace_filename(row[comparison.column("file")]);
      if (fs::is_regular_file(file)) check_copy_spares_inputs(file, destination);
    }
    return;
  }
  for (const StageRecord& record : read_records(result)) {
    target.check(record.file, "a part of the result");
    for (const InputFile& input : record.provenance.inputs)
      target.check(holds(destination, input) ? destination : input.path, "an input of the stage " + record.name);
  }
  const TextMap description = read_description(result).texts;
  if (description.contains("config_file")) target.check(description.at("config_file"), "the config");
}

}  // namespace quinkit
