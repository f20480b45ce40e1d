#include "io/table/layout.hpp"

#include <cmath>

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/table/header.hpp"

namespace quinkit {
namespace {

/// The columns that are not empty in every sampled line from `top` on.
Range used_fields(const Dialect& dialect, const SampleLine& top, Index width) {
  Range used{width, 0};
  for (const SampleLine& line : dialect.sample) {
    if (line.line < top.line || (line.is_comment && &line != &top)) continue;
    for (Index field = 0; field < std::min(width, line.extent()); ++field) {
      if (!line.cells[field].empty()) used = {std::min(used.begin, field), std::max(used.end, field + 1)};
    }
  }
  return used;
}

TableLayout layout_of(ByteFile& file, const Dialect& dialect, const TableHints& hints) {
  const TableTop top = find_top(file.path(), dialect, hints);
  if (top.line == nullptr) return {.punctuation = dialect.punctuation, .body_byte = file.size()};
  TableLayout layout{.punctuation = dialect.punctuation,
                     .numbers = dialect.numbers,
                     .mark_by_groups = dialect.mark_by_groups,
                     .fields = used_fields(dialect, *top.line, std::ssize(top.holds_numbers)),
                     .holds_numbers = top.holds_numbers,
                     .body_byte = top.is_header ? top.line->bytes.end : top.line->bytes.begin,
                     .body_line = top.is_header ? top.line->next_line : top.line->line,
                     .warning = top.warning};
  const auto columns_of = [&](const std::vector<std::string>& cells) {
    return std::vector(cells.begin() + layout.fields.begin, cells.begin() + layout.fields.end);
  };
  if (top.is_header) {
    std::vector<std::string> names = top.line->cells;
    if (top.lacks_first_name) names.insert(names.begin(), "");
    layout.names = columns_of(names);
  }
  Index sampled = 0;
  for (const SampleLine& line : dialect.sample) {
    if (line.is_comment || line.line < layout.body_line) continue;
    const bool is_hashed = line.cells.front().starts_with('#');
    ++sampled;
    if (std::ssize(line.cells) == dialect.usual_cells && !is_hashed)
      layout.sample.push_back({line.line, columns_of(line.cells)});
  }
  if (sampled > 0) {
    const auto row_bytes =
        static_cast<double>(dialect.sample.back().bytes.end - layout.body_byte) / static_cast<double>(sampled);
    const auto body_bytes = static_cast<double>(file.estimated_size() - layout.body_byte);
    layout.estimated_rows = std::max<Index>(sampled, std::llround(body_bytes / row_bytes));
  }
  return layout;
}

}  // namespace

TableLayout find_layout(const std::string& path, const TableHints& hints) {
  ByteFile file(path, hints.decoding);
  const Dialect dialect = find_dialect(file, hints, false);
  TableLayout layout = layout_of(file, dialect, hints);
  if (layout.estimated_rows > 0 && hints.starts_with_number && hints.starts_with_number(layout)) return layout;
  if (dialect.has_tight_hash) layout = layout_of(file, find_dialect(file, hints, true), hints);
  layout.hash_starts_rows = true;
  return layout;
}

Record reconsider_comment(const TableLayout& layout, std::string_view text, Record comment,
                          std::vector<Field>& fields) {
  const std::string_view line = text.substr(0, comment.bytes);
  const bool is_tight = has_tight_hash(line);
  const Record row = split_hashed_record(line, layout.punctuation, fields);
  if (row.quote_left_open && is_tight && layout.hash_starts_rows && std::ssize(fields) <= layout.fields.end)
    return split_hashed_record(text, layout.punctuation, fields);
  if (row.is_too_wide || !fills_columns(layout, fields)) return comment;
  bool has_number = false;
  for (Index field = 1; field < layout.fields.end; ++field) {
    if (!layout.holds_numbers[field]) continue;
    if (parse_cell(fields[field].text, {}).kind == Cell::Kind::text) return comment;
    has_number = true;
  }
  if (is_tight && layout.hash_starts_rows) return row;
  if (is_tight || has_number) comment.kind = Record::Kind::commented_row;
  return comment;
}

bool has_merged_rows(const TableLayout& layout, const std::vector<Field>& fields) {
  // Ordinary text has commas and spaces, so with those separators only the numbers in each line are evidence.
  const char separator = layout.punctuation.separator;
  if (separator == ' ' || fields.size() < 2 ||
      (separator != '\t' && !std::ranges::contains(layout.holds_numbers, true)))
    return false;
  const std::string_view text(fields.front().text.begin(), fields.back().text.end());
  return std::ranges::all_of(split(text, layout.punctuation.line_end), [&](const std::string& line) {
    const std::vector<std::string> cells = split(line, separator);
    if (cells.size() != fields.size()) return false;
    for (std::size_t column = 0; column < std::min(cells.size(), layout.holds_numbers.size()); ++column) {
      if (layout.holds_numbers[column] && parse_cell(trim(cells[column]), {}).kind == Cell::Kind::text) return false;
    }
    return true;
  });
}

void refuse_row(const std::string& place, const TableLayout& layout, const Record& record,
                const std::vector<Field>& fields) {
  if (record.quote_left_open) refuse("{}: a quote is never closed; the file may be cut off", place);
  if (!record.is_too_wide && fills_columns(layout, fields)) {
    refuse(
        "{}: a quote opens a cell that spans {} lines, each of which looks like a row; if the quote is part of the "
        "text, "
        "enclose the cell in quotes and double it",
        place, record.lines);
  }
  const Index filled = std::ranges::count_if(fields, [](const Field& field) { return !field.text.empty(); });
  const bool has_doubled_tabs = layout.punctuation.separator == '\t' && filled == layout.fields.size();
  refuse("{}: has {}{}, but the table has {}; mend that line{}", place, record.is_too_wide ? "more than " : "",
         counted(std::ssize(fields), "value"), counted(layout.fields.size(), "column"),
         has_doubled_tabs ? doubled_tabs_remedy
         : record.ended   ? ""
                          : ", where the file may be cut off");
}

void for_each_record(
    ByteFile& file, const TableLayout& layout,
    const std::function<void(const Record&, std::string_view, const std::vector<Field>&, Index)>& visit) {
  std::vector<Field> fields;
  std::string text;
  Index line = layout.body_line;
  Index offset = layout.body_byte;
  for (bool more = true; more;) {
    if (std::ssize(text) > longest_record)
      refuse("{}, line {}: the row is longer than {} MiB; look for a quote that is not closed", file.path(), line,
             longest_record >> 20);
    const Index wanted = std::max<Index>(1 << 20, std::ssize(text));
    const std::string added = file.read_some(offset, wanted);
    offset += std::ssize(added);
    more = std::ssize(added) == wanted;
    std::string_view rest = text += added;
    while (!rest.empty()) {
      const Record record = next_record(layout, rest, fields);
      if (!record.ended && more) break;
      if (record.kind == Record::Kind::values && !is_whole_row(layout, record, fields))
        refuse_row(fmt::format("{}, line {}", file.path(), line), layout, record, fields);
      visit(record, rest.substr(0, record.bytes), fields, line);
      line += record.lines;
      rest.remove_prefix(record.bytes);
    }
    text.erase(0, text.size() - rest.size());
  }
}

}  // namespace quinkit
