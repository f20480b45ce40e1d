#pragma once

// Tells titles, header and rows apart.

#include "io/table/dialect.hpp"

namespace quinkit {

/// The top of a table, as lines of its dialect's sample.
struct TableTop {
  /// The header, or else the first row; null if there is neither.
  const SampleLine* line = nullptr;
  bool is_header = false;
  /// The header has no name for the first column, as R writes its row names.
  bool lacks_first_name = false;
  /// One for each field up to the last that is used.
  std::vector<bool> holds_numbers;
  /// About a guess that the user should know of.
  std::string warning;
};

/// Refuses first lines that can be read in two ways.
TableTop find_top(const std::string& path, const Dialect& dialect, const TableHints& hints);

}  // namespace quinkit
