#pragma once

// Rows on their way from one format to another.

#include <functional>
#include <span>
#include <string>

#include "io/formats/array_file.hpp"

namespace quinkit {

struct Value {
  enum class Kind { null, truth, integer, float32, float64, text, nested };

  std::string name;
  Kind kind = Kind::null;
  /// A number as it is printed, "true" or "false", the text itself, or JSON for a list or a record.
  std::string text;
  /// As a table had it, if that differs. It serves if other rows make the column one of text.
  std::string spelling;
};

using RowVisitor = std::function<void(std::span<const Value>)>;

/// A number as a file stores it.
Value number_value(const std::byte* stored, Scalar scalar);

std::string json_quoted(std::string_view text);
/// JSON has no NaN and no infinities, so they become null.
std::string as_json(const Value& value);

/// A real number that is integral gets ".0", so that a reader infers the same type.
std::string spell_typed_number(const Value& value);

/// Whether a spreadsheet would evaluate `text`, so that `csv_cell` prefixes it with an apostrophe.
bool is_spreadsheet_formula(std::string_view text);
/// Text as a CSV cell that a spreadsheet shows and never evaluates.
std::string csv_cell(std::string_view text);
std::string as_csv(const Value& value);
/// With its line end. It is never blank, since readers pass over such lines.
std::string csv_line(const std::vector<std::string>& cells, const std::string& separator);

/// A number with the fewest digits that read back as the same value.
std::string format_number(const Array& array, Index position);

}  // namespace quinkit
