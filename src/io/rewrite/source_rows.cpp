#include "io/rewrite/source_rows.hpp"

#include <charconv>
#include <cstring>
#include <set>

#include "core/error.hpp"
#include "io/columnar/columnar_file.hpp"
#include "io/lines.hpp"
#include "io/source/readers.hpp"
#include "io/source/reading.hpp"
#include "io/sparse/json_lines.hpp"
#include "io/sparse/libsvm.hpp"

namespace quinkit {
namespace {

using Kind = Value::Kind;

/// What would not survive as a number, such as 007 or +4930, stays text.
void read_cell(const Field& field, NumberStyle style, Value& value) {
  const std::string& text = value.spelling = field.unescaped();
  const Cell cell = parse_cell(text, style);
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  const std::string_view digits = std::string_view(text).substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
  const bool is_whole = std::ranges::all_of(digits, is_digit);
  const bool is_padded = digits.size() > 1 && digits[0] == '0' && is_digit(digits[1]);
  Index whole = 0;
  value.text = text;
  if (cell.kind == Cell::Kind::missing) {
    value.kind = Kind::null;
    value.text.clear();
  } else if (cell.kind != Cell::Kind::number || is_padded) {
    value.kind = Kind::text;
  } else if (is_whole) {
    value.kind =
        std::from_chars(text.data(), text.data() + text.size(), whole).ec == std::errc() ? Kind::integer : Kind::text;
  } else if (const std::string word = lowercase(text); word == "true" || word == "false") {
    value.kind = Kind::truth;
    value.text = word;
  } else {
    value.kind = Kind::float64;
    value.text = fmt::to_string(cell.value);
  }
}

/// A value for each column. One without a name has its position, and a repeated name gets a number.
std::vector<Value> named_values(const std::vector<std::string>& names, Index count) {
  std::vector<Value> values(count);
  std::set<std::string> taken;
  for (Index column = 0; column < count; ++column) {
    std::string& name = values[column].name =
        names.empty() || names[column].empty() ? std::to_string(column) : names[column];
    while (!taken.insert(name).second) name += fmt::format(".{}", column);
  }
  return values;
}

}  // namespace

SourceRows::SourceRows(Source source, TextMap reading, bool is_own)
    : source_(std::move(source)), reading_(std::move(reading)), is_own_(is_own) {}

TableLayout SourceRows::layout(Index shard) const {
  const DenseRequest plain;
  TableHints hints = table_hints(source_, plain, false);
  hints.guesses = true;  // what was ambiguous has been refused before, and the rows are counted
  const std::optional<char> separator = separator_named(value_in(reading_, "separator"));
  if (is_own_ && source_.paths.size() == 1 && separator) {
    hints.separator = separator;
    if (reading_.at("header") == "false") hints.header = false;
    hints.precedent.header = reading_.at("header") == "true";
  }
  if (!is_own_) hints.precedent.separator = separator;
  TableLayout layout = find_layout(path(shard), hints);
  // A later row, or another shard, may have shown the decimal mark.
  if (layout.numbers.mark == DecimalMark::unknown && layout.punctuation.separator != ',' &&
      reading_.contains("decimal"))
    layout.numbers.mark = reading_.at("decimal") == "comma" ? DecimalMark::comma : DecimalMark::point;
  return layout;
}

ByteFile SourceRows::open_table(Index shard) const {
  return ByteFile(path(shard), {source_.encoding, source_.format == "arff"});
}

void SourceRows::for_each_line(Index shard, const std::function<void(std::string_view, bool)>& visit) const {
  constexpr Index piece = 1 << 20;
  LineWindow window(path(shard), LineFiles::longest_line, source_.encoding);
  const bool is_json = source_.format == "jsonl";
  const bool is_libsvm = source_.format == "libsvm";
  Index number = 1;
  try {
    for (Index at = 0; !window.ends_before(at); at += piece) {
      for (std::string_view text = window.lines_in({at, at + piece}); !text.empty(); ++number) {
        const std::string_view line = take_line(text);
        ParsedRow unused;
        visit(line, is_json ? !trim(line).empty() : !is_libsvm || parse_libsvm_line(line, unused));
      }
    }
  } catch (const RowFault& fault) {
    refuse("{}, line {}: {}", path(shard), number, fault.problem);
  }
}

void SourceRows::for_each_row(ArrayFile& file, const std::function<void(std::string_view)>& visit) {
  const Index bytes = file.scalar.bytes;
  const Index row_bytes = row_width(file.shape) * bytes;
  const Index slab_rows = divide_up(8 * block_bytes, row_bytes + 1);
  std::string slab;
  for (Index first = 0; first < row_count(file.shape); first += slab_rows) {
    const Range rows{first, std::min(first + slab_rows, row_count(file.shape))};
    slab.resize(rows.size() * row_bytes);
    file.read(rows, [&](const RawBlock& block) {
      for (Index row = 0; row < block.rows.size(); ++row) {
        std::memcpy(&slab[(block.rows.begin + row - first) * row_bytes + block.columns.begin * bytes],
                    block.values + row * block.row_bytes, block.columns.size() * bytes);
      }
    });
    for (Index row = 0; row < rows.size(); ++row) visit(std::string_view(slab).substr(row * row_bytes, row_bytes));
  }
}

void SourceRows::for_each_row(Index shard, const RowVisitor& visit) const {
  if (source_.is_text_table()) return for_each_table_row(shard, visit);
  if (source_.is_columnar()) return open_columnar(path(shard), source_.get_partition(shard))->for_each_row(visit);
  if (source_.format == "files") {
    return visit(std::array{Value{"path", Kind::text, source_.name_of(path(shard))},
                            Value{"text", Kind::text, read_document(path(shard), source_.encoding)}});
  }
  if (!source_.has_lines()) return for_each_array_row(shard, visit);
  JsonLine json;
  for_each_line(shard, [&](std::string_view line, bool is_row) {
    if (!is_row) return;
    if (source_.format != "jsonl")
      return visit(std::array{
          Value{"text", Kind::text, std::string(line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0)))}});
    json.parse(line);
    visit(json.values());
  });
}

Index SourceRows::find_key_column(const TableLayout& table) const {
  const std::vector<ColumnName> keys = source_.settings.columns("key");
  if (!keys.empty() && keys.front().position && table.fields.size() > 0)
    return (*keys.front().position + table.fields.size()) % table.fields.size();
  const std::string name = keys.empty() ? value_in(reading_, "key") : keys.front().text;
  const std::vector<Index> columns = name.empty() ? std::vector<Index>() : columns_named(table.names, name);
  return columns.empty() ? -1 : columns.front();
}

void SourceRows::for_each_table_row(Index shard, const RowVisitor& visit) const {
  const TableLayout table = layout(shard);
  std::vector<Value> values = named_values(table.names, table.fields.size());
  const Index key_column = find_key_column(table);
  ByteFile file = open_table(shard);
  for_each_record(file, table,
                  [&](const Record& record, std::string_view text, const std::vector<Field>& fields, Index) {
                    if (record.kind != Record::Kind::values) return;
                    for (Index column = 0; column < std::ssize(values); ++column) {
                      Field field = fields[table.fields.begin + column];
                      Value& value = values[column];
                      read_cell(field, table.numbers, value);
                      field.text = get_untrimmed_text(field, text, table.punctuation);
                      if (value.kind != Kind::null) value.spelling = field.unescaped();
                      if (column == key_column && !value.spelling.empty() && value.kind != Kind::integer)
                        value.kind = Kind::text;
                      if (value.kind == Kind::text) value.text = value.spelling;
                    }
                    visit(values);
                  });
}

void SourceRows::for_each_array_row(Index shard, const RowVisitor& visit) const {
  const std::unique_ptr<ArrayFile> file = open_array(path(shard), source_.format, source_.dataset());
  if (file->scalar.kind == 'c') refuse("{}: complex numbers cannot be written as a table", path(shard));
  const std::vector<std::string> keys =
      file->names_rows ? file->read_row_names({0, row_count(file->shape)}) : std::vector<std::string>();
  const Index width = row_width(file->shape);
  std::vector<Value> values = named_values(file->column_names, width);
  if (file->names_rows) values.insert(values.begin(), {"key", Kind::text});
  const std::span<Value> numbers = std::span(values).last(width);
  Index row = 0;
  for_each_row(*file, [&](std::string_view bytes) {
    if (file->names_rows) values.front().text = keys[row++];
    for (Index column = 0; column < width; ++column) {
      Value number =
          number_value(reinterpret_cast<const std::byte*>(&bytes[column * file->scalar.bytes]), file->scalar);
      numbers[column].kind = number.kind;
      numbers[column].text = std::move(number.text);
    }
    visit(values);
  });
}

}  // namespace quinkit
