#pragma once

// A solver's state as one string of bytes, for callers that keep it themselves.

#include "core/steps.hpp"

namespace quinkit {

/// Every rank gets all. Collective.
std::vector<std::byte> pack_state(const Communicator& comm, const std::string& problem, const Arrays& arrays);

/// It refers to `bytes`. Refuses those that are damaged, or of another problem.
std::unique_ptr<SavedState> unpack_state(const std::string& problem, std::span<const std::byte> bytes);

}  // namespace quinkit
