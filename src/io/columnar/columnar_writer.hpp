#pragma once

// Writes Parquet and Arrow files. The same rows give the same bytes.

#include <memory>

#include "io/rewrite/rewrite.hpp"

namespace quinkit {

/// Copies a Parquet or Arrow file with all its types and with the keys of `partition` as columns. It keeps its format
/// unless the name of `to` is a Parquet file's. Returns how many rows it had.
Index rewrite_columnar(const std::string& from, const HivePartition& partition, const Destination& to,
                       const RowChanges& changes);

/// Concatenates Parquet files, with the union of their columns, each in a type that holds all its values. `sources` are
/// their names in messages.
void join_parquet(const std::vector<std::string>& parts, const std::vector<std::string>& sources,
                  const std::string& to);

/// Makes a Parquet file of rows that come from elsewhere.
class ParquetWriter {
 public:
  virtual ~ParquetWriter() = default;
  /// `json` has a line for each of `rows`, or nothing if the schema has no columns. `added` has the columns that it
  /// was opened with.
  virtual void write(std::string_view json, const std::vector<AddedColumn>& added, const std::vector<Index>& rows) = 0;
  virtual void close() = 0;
};

std::unique_ptr<ParquetWriter> open_parquet_writer(const std::string& path, const RowSchema& schema,
                                                   const std::vector<AddedColumn>& added);

/// Refuses `what` in a build that lacks Arrow.
void require_arrow(const std::string& what);

}  // namespace quinkit
