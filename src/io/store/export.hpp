#pragma once

#include <string>

namespace quinkit {

/// Writes `STAGE/RESULT` of a result or checkpoint to a .csv, .parquet or .npy file, a slab at a time. With
/// `names`, a table has the keys of rows and the names of actions in place of their positions.
void export_result(const std::string& run_file, const std::string& result, const std::string& destination, bool names);

}  // namespace quinkit
