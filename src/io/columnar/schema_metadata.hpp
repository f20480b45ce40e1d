#pragma once

// The descriptions of a table that pandas, Spark and Avro keep in its schema's metadata, and trust over the schema.

#include <arrow/type.h>

#include <optional>

#include "core/partition.hpp"

namespace quinkit {

/// A pandas RangeIndex, which is stored as metadata and so cannot describe a subset of the rows.
struct RangeIndex {
  /// Empty if it has none.
  std::string name;
  Index start = 0;
  Index step = 1;

  std::string get_column_name() const { return name.empty() ? "__index_level_0__" : name; }
};

std::optional<RangeIndex> find_range_index(const arrow::Schema& schema);

/// The metadata of `schema` for a table with more columns. `stored_index` is set if that index has become a column.
std::shared_ptr<const arrow::KeyValueMetadata> adapt_metadata(const arrow::Schema& schema, bool has_added_columns,
                                                              const std::optional<RangeIndex>& stored_index);

}  // namespace quinkit
