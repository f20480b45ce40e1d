#pragma once

#include <string>

#include "core/runtime.hpp"
#include "io/store/run_file_writer.hpp"

namespace quinkit {

std::string version();

/// How this program was built and is being run.
RunDescription describe_run(const Communicator& comm, const KokkosRuntime& runtime);

/// The `info` command. Collective.
void print_info(const Communicator& comm, const KokkosRuntime& runtime);

/// On stderr, at the start of a run.
void print_banner(const Communicator& comm, const KokkosRuntime& runtime);

}  // namespace quinkit
