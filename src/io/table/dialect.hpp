#pragma once

// Finds, from the start of a table, what separates its fields and how it spells numbers.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/byte_file.hpp"
#include "io/table/cell.hpp"
#include "io/table/record.hpp"

namespace quinkit {

struct TableLayout;

/// How a model's training rows were read. It settles what a file of new rows leaves open.
struct TablePrecedent {
  std::optional<char> separator;
  DecimalMark decimal = DecimalMark::unknown;
  std::optional<bool> header;
  /// How many columns a row must have.
  Index columns = 0;
};

/// What the config says of a table. What it leaves open is found from the file.
struct TableHints {
  std::optional<char> separator;
  DecimalMark decimal = DecimalMark::unknown;
  std::optional<bool> header;
  Index skipped_lines = 0;
  /// Folded names of columns that the config or a model uses, which show the header for what it is.
  std::vector<std::string> names;
  TablePrecedent precedent;
  Decoding decoding;
  /// Takes the likeliest reading where a file would be refused as ambiguous.
  bool guesses = false;
  /// Whether the first column is to be read as numbers, so that no row can start with '#'. If not set, it is not.
  std::function<bool(const TableLayout&)> starts_with_number;
};

/// A record near the start of the file that has values, or is a comment.
struct SampleLine {
  std::vector<std::string> cells;
  Range bytes;
  /// From 1.
  Index line = 0;
  Index next_line = 0;
  bool is_comment = false;
  bool starts_with_quote = false;

  /// The cells up to the last that is not empty.
  Index extent() const;
};

struct Dialect {
  Punctuation punctuation;
  NumberStyle numbers;
  /// How many cells most lines have.
  Index usual_cells = 0;
  std::vector<SampleLine> sample;
  /// The mark that numbers such as "1.202.500" point to. An address or a code may look the same.
  DecimalMark mark_by_groups = DecimalMark::unknown;
  /// Whether a comment may be a row that starts with '#'.
  bool has_tight_hash = false;
};

/// With `hash_starts_rows`, a line such as "#501,2,3" is sampled as a row if it looks like one.
Dialect find_dialect(ByteFile& file, const TableHints& hints, bool hash_starts_rows);

/// Whether a line has a cell for each of the names, which are folded.
bool has_names(const SampleLine& line, const std::vector<std::string>& names);

}  // namespace quinkit
