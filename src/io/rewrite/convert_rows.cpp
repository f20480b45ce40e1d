#include "core/error.hpp"
#include "io/columnar/columnar_writer.hpp"
#include "io/rewrite/rewrite.hpp"
#include "io/source/reading.hpp"
#include "io/stream/output_file.hpp"

namespace quinkit {
namespace {

using Kind = Value::Kind;

/// Calls `visit(row, values)` for the rows that stay, with each value as its column has it. Returns how many did.
Index for_each_kept_row(const SourceRows& rows, Index shard, const RowChanges& changes, const RowSchema& schema,
                        const std::function<void(Index, std::vector<Value>&)>& visit) {
  Index row = 0;
  std::vector<Value> values;
  rows.for_each_row(shard, [&](std::span<const Value> own) {
    if (!changes.keeps(row++)) return;
    const bool is_first = values.empty();
    values.assign(own.begin(), own.end());
    for (Value& value : values) {
      changes.check_is_free(value.name);
      const auto place = [&] {
        return fmt::format("{}, row {}, column {}", changes.file, row - 1, in_quotes(value.name));
      };
      if (is_first) check_utf8(value.name, std::cref(place));
      if (!schema.columns().empty() && schema.columns()[schema.place_of(value.name)].kind == Kind::text) {
        if (!value.spelling.empty()) value.text = value.spelling;
        if (value.kind != Kind::null || !value.text.empty()) value.kind = Kind::text;
      }
      if (value.kind == Kind::text || value.kind == Kind::nested) check_utf8(value.text, std::cref(place));
    }
    visit(row - 1, values);
  });
  return changes.finish(row);
}

std::string json_line(const std::vector<Value>& values, std::string (*spell)(const Value&)) {
  std::string line = "{";
  for (const Value& value : values)
    line.append(line.size() > 1 ? ", " : "").append(json_quoted(value.name)).append(": ").append(spell(value));
  return line + "}\n";
}

/// Arrow's parser knows more than JSON.
std::string as_arrow_json(const Value& value) {
  std::string json = as_json(value);
  if (json != "null" || value.kind == Kind::null) return json;
  return value.text.ends_with("nan") ? "NaN" : value.text.starts_with('-') ? "-Infinity" : "Infinity";
}

Index write_parquet(const SourceRows& rows, Index shard, const RowChanges& changes, const RowSchema& schema,
                    const Destination& to) {
  const std::unique_ptr<ParquetWriter> writer = open_parquet_writer(to.temporary, schema, changes.added);
  std::string json;
  std::vector<Index> numbers;
  const Index written = for_each_kept_row(rows, shard, changes, schema, [&](Index row, std::vector<Value>& values) {
    json += json_line(values, as_arrow_json);
    numbers.push_back(row);
    if (json.size() + numbers.size() * schema.columns().size() > 1 << 22)
      writer->write(std::exchange(json, ""), changes.added, std::exchange(numbers, {}));
  });
  writer->write(json, changes.added, numbers);
  writer->close();
  return written;
}

}  // namespace

Index convert_rows(const SourceRows& rows, Index shard, const RowChanges& changes, const RowSchema& schema,
                   const Destination& to) {
  if (format_of_name(to.name) == "parquet") return write_parquet(rows, shard, changes, schema, to);
  OutputFile out(to.temporary, to.name, to.is_part ? Compression::none : compression_of(to.name));
  const bool is_json = format_of_name(to.name) == "jsonl";
  const std::string separator = plain_extension(to.name) == "tsv" ? "\t" : ",";
  std::vector<std::string> cells;
  for (const RowSchema::Type& column : schema.columns())
    cells.push_back(changes.format_csv_cell({"", Kind::text, column.name}));
  for (const AddedColumn& column : changes.added)
    cells.push_back(changes.format_csv_cell({"", Kind::text, column.name}));
  if (!is_json && to.has_header) out.write(csv_line(cells, separator));
  const Index written = for_each_kept_row(rows, shard, changes, schema, [&](Index row, std::vector<Value>& values) {
    if (is_json) {
      for (const AddedColumn& column : changes.added) values.push_back(column.at(row));
      return out.write(json_line(values, as_json));
    }
    cells.assign(schema.columns().size(), "");
    for (const Value& value : values) cells[schema.place_of(value.name)] = changes.format_csv_cell(value);
    for (const AddedColumn& column : changes.added) cells.push_back(changes.format_csv_cell(column.at(row)));
    out.write(csv_line(cells, separator));
  });
  out.close();
  return written;
}

}  // namespace quinkit
