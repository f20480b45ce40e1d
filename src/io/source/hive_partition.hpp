#pragma once

// Hive partitioning, in which a directory such as `language=de` gives a column's value for all files below it.

#include <optional>
#include <string>
#include <vector>

namespace quinkit {

struct PartitionKey {
  std::string name;
  /// Not set for null.
  std::optional<std::string> value;
};

using HivePartition = std::vector<PartitionKey>;

/// The keys among the directories of `relative_path`, outermost first.
HivePartition parse_hive_partition(const std::string& relative_path);

}  // namespace quinkit
