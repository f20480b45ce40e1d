#pragma once

#include "core/communicator.hpp"
#include "run/request.hpp"

namespace quinkit {

/// The `check` command. Collective.
void check_config(const Communicator& comm, const RunRequest& request, std::optional<Index> planned_ranks);

}  // namespace quinkit
