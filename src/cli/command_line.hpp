#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/partition.hpp"
#include "run/request.hpp"

namespace quinkit {

struct Command {
  enum class Name { run, check, show, export_result, report, info, help, print, invalid };

  Name name = Name::invalid;
  /// For `run` and `check`.
  RunRequest request;
  /// The result to show, export from or report on.
  std::string file;
  std::optional<Index> ranks;
  std::string result;
  std::string destination;
  bool names = false;
  std::string topic;
  /// What to print, or what is wrong with the command line.
  std::string text;
};

Command parse_command_line(int count, const char* const* arguments);

}  // namespace quinkit
