#pragma once

// Goes through one file of a source again, with all that its rows hold. Each call reads on one thread.

#include "io/formats/array_file.hpp"
#include "io/rewrite/value.hpp"
#include "io/source/source.hpp"
#include "io/table/layout.hpp"

namespace quinkit {

class SourceRows {
 public:
  /// `reading` is how a stage read a table, as reading.hpp describes: this one if `is_own`, or else its model's.
  SourceRows(Source source, TextMap reading, bool is_own);

  const Source& source() const { return source_; }
  const std::string& path(Index shard) const { return source_.paths[shard]; }
  /// HDF5 serves only one thread.
  bool is_thread_safe() const { return source_.format != "hdf5" && source_.format != "h5ad"; }

  TableLayout layout(Index shard) const;
  ByteFile open_table(Index shard) const;
  /// Calls `visit(line, is_row)`, without the line's end, and places a RowFault.
  void for_each_line(Index shard, const std::function<void(std::string_view, bool)>& visit) const;
  /// Calls `visit` with each row's bytes.
  static void for_each_row(ArrayFile& file, const std::function<void(std::string_view)>& visit);
  /// For any format.
  void for_each_row(Index shard, const RowVisitor& visit) const;

 private:
  /// -1 if there is none. Its cells are identifiers, so 250.10 must not become the number 250.1.
  Index find_key_column(const TableLayout& table) const;
  void for_each_table_row(Index shard, const RowVisitor& visit) const;
  void for_each_array_row(Index shard, const RowVisitor& visit) const;

  Source source_;
  TextMap reading_;
  bool is_own_;
};

}  // namespace quinkit
