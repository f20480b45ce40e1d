#pragma once

// Workers that run a user's program or library.

#include <memory>
#include <optional>

#include "core/communicator.hpp"
#include "solvers/evolve/workers.hpp"

namespace quinkit::evolve {

struct Command {
  std::vector<std::string> arguments;
  std::string folder;
  std::optional<double> timeout;
  /// Otherwise a failure ends the job.
  bool counts_failures_as_worst = false;
  Index objectives = 1;
  /// FILE:FUNCTION, if it calls Python. It may then answer with what went wrong, after one of the marks below.
  std::string function;
};

/// For one candidate, and for all.
inline constexpr char failure_mark = '!';
inline constexpr char fatal_mark = '#';

/// Makes a command call a function in a Python file.
void call_python(Command& command, const std::string& interpreter, const std::string& file,
                 const std::string& function);

/// `comm` gets their warnings, and tells them of a stop request.
std::unique_ptr<Workers> make_command_workers(const Communicator& comm, Command command, Index count);

/// Refuses a library that cannot be loaded.
std::unique_ptr<Workers> make_library_workers(const std::string& path, Index count, Index genes);

}  // namespace quinkit::evolve
