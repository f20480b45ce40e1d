#pragma once

#include <atomic>
#include <optional>

#include "core/array.hpp"
#include "io/rewrite/value.hpp"

namespace quinkit {

/// One column of an array.
struct AddedColumn {
  std::string name;
  Array values;
  Index column = 0;
  /// If set, the values are positions among these texts.
  std::optional<Array> names;

  Value::Kind kind() const;
  /// The rows count from the first that `values` holds.
  Value at(Index row) const;
};

/// What becomes of the rows of one file, which count from 0.
struct RowChanges {
  /// Empty to keep all.
  std::vector<bool> kept;
  std::vector<AddedColumn> added;
  /// How many the file must have, if the above are for so many.
  std::optional<Index> rows;
  /// For messages.
  std::string file;
  /// Counts the cells that `format_csv_cell` has prefixed. Threads share it.
  std::atomic<Index>* prefixed_cell_count = nullptr;

  /// Refuses a row too many.
  bool keeps(Index row) const;
  /// Refuses another count than `rows`, and returns how many were kept.
  Index finish(Index rows_found) const;
  /// Refuses a column of the file that is named like an added one.
  void check_is_free(std::string_view name) const;
  std::string format_csv_cell(const Value& value) const;
};

}  // namespace quinkit
