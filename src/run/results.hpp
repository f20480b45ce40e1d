#pragma once

// Finding and naming the results of runs.

#include <string>

#include "io/display_path.hpp"
#include "io/store/stage_record.hpp"

namespace quinkit {

inline std::string checkpoint_path(const std::string& output) { return output + ".checkpoint"; }
inline std::string parts_path(const std::string& output) { return checkpoint_path(output) + ".parts"; }

/// A sweep's comparison for the `output` of its config, under which name it has no file; otherwise the path itself.
/// Refuses one that is not there.
std::string locate_result(const std::string& path);
inline bool is_comparison(const std::string& path) { return path.ends_with(".csv"); }

std::string describe_traffic(const Traffic& traffic);

/// Whether a result is there for the program's own use, such as a saved model's parts, and is not worth listing.
bool is_internal(const std::string& result);

}  // namespace quinkit
