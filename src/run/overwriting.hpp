#pragma once

// Nothing that Quinkit writes may replace an input or the config, however the paths are spelled.

#include "run/run_config.hpp"

namespace quinkit {

/// For all that a run writes, in every case of a sweep. Collective.
void check_run_spares_inputs(const Communicator& comm, const RunRequest& request, const Experiment& experiment);

/// For an export or a report from a result, a checkpoint or a sweep, which must also spare that.
void check_copy_spares_inputs(const std::string& result, const std::string& destination);

}  // namespace quinkit
