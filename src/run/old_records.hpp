#pragma once

// Records of earlier format versions lack some of what is compared today.

#include "io/source/stage_inputs.hpp"
#include "run/run_config.hpp"

namespace quinkit {

/// The settings of a stored stage as they would be recorded now. `config` is the resolved one of its run.
TextMap current_settings(const StageRecord& stored, const Node& config, const StageConfig& stage,
                         const StageInputs& inputs);

/// The inputs that a stored stage is compared with. Unfinished work of version 1 knows no files behind HDF5 sources,
/// and versions 1 and 2 know no files of an objective's code; their work would otherwise be lost.
std::vector<InputFile> comparable_inputs(const StageRecord& stored, std::vector<InputFile> inputs);

}  // namespace quinkit
