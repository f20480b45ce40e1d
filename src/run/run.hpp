#pragma once

#include "io/store/run_file_writer.hpp"
#include "run/observer.hpp"
#include "run/request.hpp"

namespace quinkit {

/// Runs one config or the cases of a sweep, and stores `description` with each result. Collective.
Status run_experiment(const Communicator& comm, const RunRequest& request, const RunDescription& description,
                      Observer& observer);

}  // namespace quinkit
