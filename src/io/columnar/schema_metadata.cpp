#include "io/columnar/schema_metadata.hpp"

#include <arrow/util/key_value_metadata.h>
#include <fmt/format.h>
#include <simdjson.h>

#include "core/text.hpp"
#include "io/columnar/arrow_file.hpp"
#include "io/rewrite/value.hpp"

namespace quinkit {
namespace {

/// The object under the key "pandas". It is an error value if there is none, and is valid as long as `parser`.
simdjson::simdjson_result<simdjson::dom::element> parse_pandas_metadata(const arrow::Schema& schema,
                                                                        simdjson::dom::parser& parser) {
  const simdjson::padded_string json(schema.metadata() ? schema.metadata()->Get("pandas").ValueOr("") : "");
  return parser.parse(json);
}

/// Appends the description of `index` to the JSON list `columns`.
std::string add_index_column(const std::string& columns, const RangeIndex& index) {
  return fmt::format(R"({}{}{{"name":{},"field_name":{},"pandas_type":"int64","numpy_type":"int64","metadata":null}}])",
                     columns.substr(0, columns.size() - 1), columns == "[]" ? "" : ",",
                     index.name.empty() ? "null" : json_quoted(index.name), json_quoted(index.get_column_name()));
}

}  // namespace

std::optional<RangeIndex> find_range_index(const arrow::Schema& schema) {
  simdjson::dom::parser parser;
  const auto description = parse_pandas_metadata(schema, parser)["index_columns"].at(0);
  RangeIndex index;
  if (description["start"].get(index.start) != simdjson::SUCCESS ||
      description["step"].get(index.step) != simdjson::SUCCESS)
    return std::nullopt;
  if (std::string_view name; description["name"].get(name) == simdjson::SUCCESS) index.name = name;
  return index;
}

std::shared_ptr<const arrow::KeyValueMetadata> adapt_metadata(const arrow::Schema& schema, bool has_added_columns,
                                                              const std::optional<RangeIndex>& stored_index) {
  if (!schema.metadata() || (!has_added_columns && !stored_index)) return schema.metadata();
  const std::shared_ptr<arrow::KeyValueMetadata> metadata = schema.metadata()->Copy();
  // Without their own copy of the schema, these tools derive it from the file's.
  for (const char* key : {"org.apache.spark.sql.parquet.row.metadata", "parquet.avro.schema", "avro.schema"}) {
    if (metadata->Contains(key)) check(metadata->Delete(key));
  }
  simdjson::dom::parser parser;
  simdjson::dom::object pandas;
  if (parse_pandas_metadata(schema, parser).get(pandas) != simdjson::SUCCESS) return metadata;
  std::vector<std::string> entries;
  for (const auto [key, value] : pandas) {
    std::string json = simdjson::minify(value);
    // It has the type of the column labels, to which pandas would convert an added column's name.
    if (key == "column_indexes" && has_added_columns) json = "[]";
    if (key == "index_columns" && stored_index) json = "[" + json_quoted(stored_index->get_column_name()) + "]";
    if (key == "columns" && stored_index) json = add_index_column(json, *stored_index);
    entries.push_back(json_quoted(key) + ":" + json);
  }
  check(metadata->Set("pandas", "{" + join(entries, ",") + "}"));
  return metadata;
}

}  // namespace quinkit
