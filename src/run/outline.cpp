#include "run/outline.hpp"

#include "io/source/stage_inputs.hpp"

namespace quinkit {

RunOutline outline_stages(const Communicator& comm, const RunConfig& config, Index ranks) {
  RunOutline run;
  const RunView view = config.view();
  for (const StageConfig& stage : config.stages) {
    const StageInputs inputs = find_inputs(comm, stage.settings);
    comm.on_root([&] {
      for (const InputFile& input : inputs.files) stamp_of(input.path);
    });
    const TaskOutline outline = stage.kind->outline({comm, run.results, ranks, &view}, stage.settings);
    for (const auto& [name, result] : outline.results) {
      if (config.stores_samples || !is_input_sample(name)) run.results[stage.name + "/" + name] = result;
    }
    const auto is_open = [&](const auto& read) { return run.lower_bounds.contains(read.second); };
    if (outline.is_lower_bound || std::ranges::any_of(inputs.stages, is_open)) run.lower_bounds.insert(stage.name);
    if (outline.streams || outline.scratch_bytes > 0) run.streaming.insert(stage.name);
    run.bytes.push_back(outline.bytes);
    run.scratch_bytes.push_back(outline.scratch_bytes);
  }
  return run;
}

}  // namespace quinkit
