#include "run/old_records.hpp"

#include "core/error.hpp"

namespace quinkit {
namespace {

/// Keys with defaults that version 1 lacked, in the tasks that take defaults from a saved stage.
bool is_newer(const Key& key) { return key.name == "prefer" || key.name == "trees"; }

/// A resolved config has either all of a stage's keys, which tells nothing, or only those that were given.
TextMap given_defaults(const Node& config, const StageConfig& stage) {
  const Node* const stages = config.find("stages");
  const Node* const written = stages != nullptr ? stages->find(stage.name) : nullptr;
  if (written == nullptr || !stage.settings.has_own_defaults()) return stage.settings.given_defaults();
  try {
    const Settings then(*written, stage.kind->keys, "");
    const bool has_all = std::ranges::all_of(
        stage.kind->keys, [&](const Key& key) { return then.given(key.name) || !then.has(key.name) || is_newer(key); });
    return (has_all ? stage.settings : then).given_defaults();
  } catch (const InputError&) {
    return {};  // it was another task, which is a change anyway
  }
}

bool is_behind(const InputFile& input) { return input.key.ends_with(behind_suffix); }

bool is_code(const InputFile& input) { return input.key.ends_with(code_suffix); }

}  // namespace

TextMap current_settings(const StageRecord& stored, const Node& config, const StageConfig& stage,
                         const StageInputs& inputs) {
  TextMap settings = stored.provenance.settings;
  if (stored.version > 1) return settings;
  settings.merge(given_defaults(config, stage));
  // These were defaults then, and so were not recorded.
  for (const auto& [key, value] : stage.settings.flatten(Key::Change::invalidates)) {
    if ((key.ends_with("algorithm") && value == "lshade") || (key.ends_with("islands") && value == "1"))
      settings.emplace(key, value);
  }
  for (const auto& entry : inputs.formats) {
    std::vector<std::string> paths;
    for (const InputFile& input : stored.provenance.inputs) {
      if (input.key + ".format" == entry.first) paths.push_back(input.path);
    }
    if (!paths.empty()) settings[entry.first] = formats_of(paths, value_in(settings, entry.first));
  }
  return settings;
}

std::vector<InputFile> comparable_inputs(const StageRecord& stored, std::vector<InputFile> inputs) {
  if (stored.version == 1 && !stored.finished && std::ranges::none_of(stored.provenance.inputs, is_behind))
    std::erase_if(inputs, is_behind);
  if (stored.version < 3 && std::ranges::none_of(stored.provenance.inputs, is_code)) std::erase_if(inputs, is_code);
  return inputs;
}

}  // namespace quinkit
