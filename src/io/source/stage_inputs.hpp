#pragma once

// All that a stage reads, by the key that names it.

#include <set>

#include "io/source/source.hpp"

namespace quinkit {

struct StageInputs {
  /// Their stamps and hashes are not yet taken.
  std::vector<InputFile> files;
  /// For each source of files, as "KEY.format", how they are read.
  TextMap formats;
  /// Names of earlier stages.
  TextMap stages;
  /// Files that a command's arguments name. They are not compared, but must not be overwritten.
  std::vector<std::string> arguments;
  /// Whether any is made from the seed.
  bool generates = false;
  /// The formats of the sources, with "gzip" and "normalize" if a source uses those.
  std::set<std::string> readers;
};

/// Ends the key of a file that an HDF5 source takes its values from.
inline constexpr std::string_view behind_suffix = ".behind";

/// Ends the key of an objective's executable, script or imported module.
inline constexpr std::string_view code_suffix = ".code";

/// Collective.
StageInputs find_inputs(const Communicator& comm, const Settings& stage);

/// The entry of `formats` for these files.
std::string formats_of(const std::vector<std::string>& paths, const std::string& given);

/// The `type_name` of a path that a colon and the name of a function follow. That file is an input.
inline constexpr const char* function_type = "FILE:FUNCTION";

/// The parts of such a key. Refuses it if one is missing.
std::pair<std::string, std::string> file_and_function(const Settings& settings, const std::string& key);

}  // namespace quinkit
