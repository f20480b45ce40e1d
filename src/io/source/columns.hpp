#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "config/settings.hpp"

namespace quinkit {

/// A file's columns.
struct Columns {
  Index count = 0;
  /// None if it has no header.
  std::vector<std::string> names;
  /// Those that the file calls its rows' index, which are no features.
  std::vector<Index> index;
  /// Whether names such as "vector[3]" and "meta.size" are parts of a list or a record.
  bool has_parts = false;

  /// "'size'", or "3" if there is no name.
  std::string describe(Index column) const;
};

/// The positions of those with this name; letter case and spelling count only where they tell two names apart.
std::vector<Index> columns_named(const std::vector<std::string>& names, const std::string& name);

/// Whether a name has a wildcard.
inline bool may_be_pattern(std::string_view name) { return name.find_first_of("*?[") != std::string_view::npos; }

struct Selection {
  /// Positions in the file, in the order of use.
  std::vector<Index> positions;
  /// One for each position.
  std::vector<bool> categorical;
  /// Whether columns that hold text are categorical too, which the reader finds out.
  bool is_automatic = false;
  std::optional<Index> key;
  /// The chosen columns themselves.
  Columns chosen;
  /// How many first columns were left out as a row index, which pandas and R write without a name or under their own.
  Index dropped_indices = 0;
};

/// Columns that a file must provide: a saved model's, or those of the first shard.
struct RequiredColumns {
  Columns columns;
  /// Such as "the model".
  std::string owner;
  /// The column that named their rows, which names these too if they have it.
  std::optional<ColumnName> key;
};

/// Of some columns, the positions of those that a task needs, in ascending order.
using Narrowing = std::function<std::vector<Index>(const Columns&)>;

/// Applies a source's `columns`, `drop`, `key` and `categorical` to one file. Required columns are found by name if
/// both sides have names, and by position otherwise.
Selection select_columns(const Settings& source, const std::string& file, const Columns& columns,
                         const std::optional<RequiredColumns>& required, const Narrowing& narrowing = {});

}  // namespace quinkit
