#include "core/error.hpp"
#include "io/columnar/columnar_writer.hpp"
#include "io/rewrite/rewrite.hpp"
#include "io/sparse/json_lines.hpp"
#include "io/stream/output_file.hpp"
#include "io/table/arff.hpp"

namespace quinkit {
namespace {

// Each of these returns how many rows the file had.

class TableCopy {
 public:
  TableCopy(const SourceRows& rows, Index shard, const RowChanges& changes)
      : layout_(rows.layout(shard)), file_(rows.open_table(shard)), changes_(changes) {
    for (const std::string& name : layout_.names) changes.check_is_free(name);
  }

  Index write(OutputFile& out, const Destination& to) {
    if (to.has_header) write_header(out, to);
    Index row = 0;
    for_each_record(file_, layout_,
                    [&](const Record& record, std::string_view text, const std::vector<Field>& fields, Index) {
                      const bool is_row = record.kind == Record::Kind::values;
                      if (is_row && !changes_.keeps(row++)) return;
                      // Right after the last column, which a margin or a comment may follow.
                      const std::size_t end = is_row ? end_of(fields[layout_.fields.end - 1], text) : 0;
                      out.write(text.substr(0, end));
                      for (std::size_t at = 0; is_row && at < changes_.added.size(); ++at)
                        out.write(cell_of(changes_.added[at].at(row - 1)));
                      out.write(text.substr(end));
                      if (!record.ended && to.is_part) out.write({&layout_.punctuation.line_end, 1});
                    });
    return row;
  }

 private:
  std::size_t end_of(const Field& field, std::string_view record) const {
    const std::string_view text = get_untrimmed_text(field, record, layout_.punctuation);
    return text.data() + text.size() - record.data() + (field.quoted ? 1 : 0);
  }

  /// With the separator before it.
  std::string cell_of(const Value& value) const {
    const char separator = layout_.punctuation.separator;
    std::string cell = changes_.format_csv_cell(value);
    if (value.kind != Value::Kind::text && layout_.numbers.mark == DecimalMark::comma)
      std::ranges::replace(cell, '.', ',');
    const bool is_unclear = cell.contains(separator) || (cell.empty() && separator == ' ');
    return separator + (is_unclear && !cell.starts_with('"') ? '"' + cell + '"' : cell);
  }

  void write_header(OutputFile& out, const Destination& to) {
    const std::string top = file_.read_some(0, layout_.body_byte);
    const char separator = layout_.punctuation.separator;
    std::size_t end = top.size();
    if (!layout_.names.empty() && !changes_.added.empty()) {
      end = top.find_last_not_of(std::string(" \t\r\n") + separator) + 1;
      for (auto name = layout_.names.rbegin(); name->empty() && name + 1 != layout_.names.rend(); ++name)
        end = std::min(top.find(separator, end), top.size() - 1) + 1;
    }
    out.write(std::string_view(top).substr(0, end));
    for (std::size_t at = 0; !layout_.names.empty() && at < changes_.added.size(); ++at)
      out.write(cell_of({"", Value::Kind::text, changes_.added[at].name}));
    out.write(std::string_view(top).substr(end));
    if (to.is_part && !layout_.names.empty() && !top.ends_with(layout_.punctuation.line_end))
      out.write({&layout_.punctuation.line_end, 1});
  }

  TableLayout layout_;
  ByteFile file_;
  const RowChanges& changes_;
};

Index copy_arff(const SourceRows& rows, Index shard, const RowChanges& changes, OutputFile& out) {
  const std::vector<std::string> names = rows.layout(shard).names;
  for (const std::string& name : names) changes.check_is_free(name);
  Index row = 0;
  bool is_in_data = false;
  rows.for_each_line(shard, [&](std::string_view line, bool) {
    const std::string_view content = arff_content(line);
    const bool is_row = is_in_data && !content.empty();
    if (is_row && !changes.keeps(row++)) return;
    const bool starts_data = !is_in_data && arff_keyword(content) == "@data";
    is_in_data = is_in_data || starts_data;
    const bool is_sparse = content.starts_with('{');
    const std::size_t end = is_row ? content.data() + content.size() - line.data() - (is_sparse ? 1 : 0) : 0;
    out.write(line.substr(0, end));
    for (std::size_t at = 0; at < changes.added.size(); ++at) {
      const AddedColumn& column = changes.added[at];
      if (starts_data)
        out.write(fmt::format("@attribute {} {}\n", arff_quoted(column.name),
                              column.kind() == Value::Kind::text ? "string" : "numeric"));
      if (!is_row) continue;
      const Value value = column.at(row - 1);
      if (at > 0 || !is_sparse || trim(content.substr(1)) != "}") out.write(",");
      if (is_sparse) out.write(fmt::format("{} ", names.size() + at));
      out.write(value.kind == Value::Kind::text ? arff_quoted(value.text)
                : as_json(value) == "null"      ? "?"
                                                : value.text);
    }
    out.write(line.substr(end));
    out.write("\n");
  });
  return row;
}

Index copy_lines(const SourceRows& rows, Index shard, const RowChanges& changes, OutputFile& out) {
  JsonLine json;
  Index row = 0;
  rows.for_each_line(shard, [&](std::string_view line, bool is_row) {
    if (is_row ? !changes.keeps(row++) : trim(line).empty()) return;
    if (!changes.added.empty()) {
      json.parse(line);
      const std::vector<std::string_view> names = json.names();
      for (const std::string_view name : names) changes.check_is_free(name);
      out.write(line.substr(0, line.rfind('}')));
      line.remove_prefix(line.rfind('}'));
      for (const AddedColumn& column : changes.added) {
        const bool is_first = names.empty() && &column == &changes.added.front();
        out.write(fmt::format("{}{}: {}", is_first ? "" : ", ", json_quoted(column.name), as_json(column.at(row - 1))));
      }
    }
    out.write(line);
    out.write("\n");
  });
  return row;
}

Index copy_array(const SourceRows& rows, Index shard, const RowChanges& changes, OutputFile& out) {
  const std::unique_ptr<ArrayFile> file = open_array(rows.path(shard), rows.source().format, "");
  Shape shape = file->shape;
  if (!shape.empty()) shape.front() = changes.finish(shape.front());
  const bool is_npy = rows.source().format == "npy";
  if (is_npy) out.write(npy_header(file->scalar, shape));
  std::string length;  // before each row of a vecs file
  for (int byte = 0; !is_npy && byte < 4; ++byte) length += static_cast<char>(row_width(shape) >> (8 * byte));
  Index row = 0;
  SourceRows::for_each_row(*file, [&](std::string_view bytes) {
    if (!changes.keeps(row++)) return;
    out.write(length);
    out.write(bytes);
  });
  return row;
}

}  // namespace

std::string obstacle_to_copying(const std::string& format, bool adds_columns) {
  if (format == "table" || format == "arff" || format == "jsonl" || format == "parquet" || format == "arrow") return "";
  if (format == "hdf5" || format == "h5ad" || format == "npz" || format == "idx")
    return fmt::format("the format {} cannot be written", format);
  return adds_columns ? fmt::format("the format {} has no place for more columns", format) : "";
}

Index copy_rows(const SourceRows& rows, Index shard, const RowChanges& changes, const Destination& to) {
  const Source& source = rows.source();
  if (source.is_columnar())
    return changes.finish(rewrite_columnar(
        rows.path(shard), to.keeps_directories ? HivePartition() : source.get_partition(shard), to, changes));
  if (source.format == "files") {
    if (changes.keeps(0)) std::filesystem::copy_file(rows.path(shard), to.temporary);
    return changes.finish(1);
  }
  OutputFile out(to.temporary, to.name, to.is_part ? Compression::none : compression_of(to.name),
                 to.is_part ? "" : source.encoding);
  const auto copy = source.format == "arff" ? copy_arff : source.has_lines() ? copy_lines : copy_array;
  const Index found =
      source.format == "table" ? TableCopy(rows, shard, changes).write(out, to) : copy(rows, shard, changes, out);
  out.close();
  return changes.finish(found);
}

}  // namespace quinkit
