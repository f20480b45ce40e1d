#pragma once

// Finds a table's header and its first row.

#include <string>
#include <vector>

#include "io/table/dialect.hpp"

namespace quinkit {

struct TableLayout {
  Punctuation punctuation;
  NumberStyle numbers;
  DecimalMark mark_by_groups = DecimalMark::unknown;
  /// The fields that are columns. Those around them are a spreadsheet's empty margins.
  Range fields;
  /// For each field, by its first rows.
  std::vector<bool> holds_numbers;
  /// Whether a line such as "#501,2,3" is a row if it has the table's cells.
  bool hash_starts_rows = false;
  /// One for each column, or none if there is no header.
  std::vector<std::string> names;
  Index body_byte = 0;
  /// From 1.
  Index body_line = 1;
  struct Row {
    Index line = 0;
    std::vector<std::string> cells;
  };
  /// Some of the first rows, for a check that reads no further.
  std::vector<Row> sample;
  /// From the file's size and the length of its first rows.
  Index estimated_rows = 0;
  /// About a guess that the user should know of.
  std::string warning;
};

/// Whether a record has a field for each column, and nothing in the margins.
inline bool fills_columns(const TableLayout& layout, const std::vector<Field>& fields) {
  const auto is_filled = [](const Field& field) { return !field.text.empty(); };
  return std::ssize(fields) >= layout.fields.end &&
         std::none_of(fields.begin() + layout.fields.end, fields.end(), is_filled) &&
         std::none_of(fields.begin(), fields.begin() + layout.fields.begin, is_filled);
}

/// What the `comment` that `text` starts with is in this table. If it is a row, its fields are put in `fields`.
Record reconsider_comment(const TableLayout& layout, std::string_view text, Record comment, std::vector<Field>& fields);

/// The record of a table's body that `text` starts with, by `split_record` or `measure_record`.
template <auto take_record = split_record>
Record next_record(const TableLayout& layout, std::string_view text, std::vector<Field>& fields) {
  const Record record = take_record(text, layout.punctuation, fields);
  return record.kind == Record::Kind::comment ? reconsider_comment(layout, text, record, fields) : record;
}

/// Whether each line of a record with a multi-line field would be a row if quotes were ordinary characters. The field
/// then most likely starts at an unpaired quote.
bool has_merged_rows(const TableLayout& layout, const std::vector<Field>& fields);

inline bool is_whole_row(const TableLayout& layout, const Record& record, const std::vector<Field>& fields) {
  return !record.quote_left_open && !record.is_too_wide && fills_columns(layout, fields) &&
         (record.lines == 1 || !has_merged_rows(layout, fields));
}

/// For a record that is no whole row.
[[noreturn]] void refuse_row(const std::string& place, const TableLayout& layout, const Record& record,
                             const std::vector<Field>& fields);

/// Calls `visit(record, text, fields, line)` for each record of a table's body, in order. Refuses a ragged row.
void for_each_record(
    ByteFile& file, const TableLayout& layout,
    const std::function<void(const Record&, std::string_view, const std::vector<Field>&, Index)>& visit);

/// Refuses a file whose first lines can be read in two ways.
TableLayout find_layout(const std::string& path, const TableHints& hints);

}  // namespace quinkit
