#include "io/columnar/arrow_columns.hpp"

#include <arrow/array/concatenate.h>
#include <arrow/compute/cast.h>
#include <arrow/compute/exec.h>
#include <arrow/util/byte_size.h>

#include "io/columnar/arrow_file.hpp"

namespace quinkit {
namespace {

Index estimate_column_bytes(const arrow::Array& column) {
  if (column.type_id() == arrow::Type::DICTIONARY) {
    const arrow::Array& dictionary = *static_cast<const arrow::DictionaryArray&>(column).dictionary();
    return column.length() * (8 + arrow::util::TotalBufferSize(dictionary) / std::max<Index>(1, dictionary.length()));
  }
  if (arrow::is_binary_view_like(column.type_id())) {
    Index byte_count = 0;
    for (const auto& view : std::span(static_cast<const arrow::BinaryViewArray&>(column).raw_values(), column.length()))
      byte_count += Index{sizeof view} + view.size();
    return byte_count;
  }
  const arrow::Result<Index> referenced = arrow::util::ReferencedBufferSize(column);
  return referenced.ok() ? *referenced : arrow::util::TotalBufferSize(column);
}

}  // namespace

Index estimate_value_bytes(const arrow::RecordBatch& batch) {
  Index byte_count = 0;
  for (const std::shared_ptr<arrow::Array>& column : batch.columns()) byte_count += estimate_column_bytes(*column);
  return byte_count;
}

std::shared_ptr<arrow::DataType> replace_view_types(const std::shared_ptr<arrow::DataType>& type) {
  arrow::FieldVector children;
  for (const auto& child : type->fields()) children.push_back(child->WithType(replace_view_types(child->type())));
  switch (type->id()) {
    case arrow::Type::STRING_VIEW:
      return arrow::large_utf8();
    case arrow::Type::BINARY_VIEW:
      return arrow::large_binary();
    case arrow::Type::LIST:
      return arrow::list(children.front());
    case arrow::Type::LARGE_LIST:
      return arrow::large_list(children.front());
    case arrow::Type::STRUCT:
      return arrow::struct_(children);
    default:
      return type;
  }
}

std::shared_ptr<arrow::Array> cast_column(const std::shared_ptr<arrow::Array>& column,
                                          const std::shared_ptr<arrow::DataType>& type, arrow::MemoryPool* pool) {
  if (column->type()->Equals(type)) return column;
  arrow::compute::ExecContext context(pool);
  return checked(arrow::compute::Cast(*column, type, arrow::compute::CastOptions::Safe(), &context));
}

// Concatenating slices supports every type, which Arrow's filter does not.
std::shared_ptr<arrow::Array> take_rows(const std::shared_ptr<arrow::Array>& column, const std::vector<Index>& rows,
                                        Index first_row, arrow::MemoryPool* pool) {
  std::shared_ptr<arrow::Array> values = cast_column(column, replace_view_types(column->type()), pool);
  if (!rows.empty() && std::ssize(rows) < column->length()) {
    arrow::ArrayVector runs;
    for (std::size_t begin = 0, end = 1; begin < rows.size(); begin = end++) {
      while (end < rows.size() && rows[end] == rows[end - 1] + 1) ++end;
      runs.push_back(values->Slice(rows[begin] - first_row, static_cast<Index>(end - begin)));
    }
    values = checked(arrow::Concatenate(runs, pool));
  }
  return cast_column(values, column->type(), pool);
}

}  // namespace quinkit
