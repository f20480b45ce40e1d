#pragma once

// Writes one file of a source again, with some rows left out and some columns added. Each call works on one thread, and
// returns how many rows it wrote.

#include "io/rewrite/row_changes.hpp"
#include "io/rewrite/row_schema.hpp"
#include "io/rewrite/source_rows.hpp"

namespace quinkit {

struct Destination {
  /// Where the bytes go.
  std::string temporary;
  /// The name that they are to have, whose ending tells the format and the compression.
  std::string name;
  /// It is a plain piece in UTF-8, which will be joined with others.
  bool is_part = false;
  bool has_header = true;
  /// Whether its directory mirrors the input's, so that partition keys need not become columns.
  bool keeps_directories = false;
};

/// Why `copy_rows` cannot serve this format; or nothing.
std::string obstacle_to_copying(const std::string& format, bool adds_columns);

/// In its own format. Lines that stay are not changed but for what is added.
Index copy_rows(const SourceRows& rows, Index shard, const RowChanges& changes, const Destination& to);

/// As CSV, TSV, JSON Lines or Parquet. `schema` is that of all shards; JSON Lines can do without.
Index convert_rows(const SourceRows& rows, Index shard, const RowChanges& changes, const RowSchema& schema,
                   const Destination& to);

}  // namespace quinkit
