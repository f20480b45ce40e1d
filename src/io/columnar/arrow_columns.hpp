#pragma once

// Operations on Arrow's columns that its own kernels lack for some types.

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "core/partition.hpp"

namespace quinkit {

/// The bytes that the values of `batch` would take by themselves. A dictionary counts by its mean entry size, and a
/// string view by its length, since both may refer to a buffer that is shared with other batches.
Index estimate_value_bytes(const arrow::RecordBatch& batch);

/// The entries of `column` at `rows` minus `first_row`, which ascend. String views get buffers of their own.
std::shared_ptr<arrow::Array> take_rows(const std::shared_ptr<arrow::Array>& column, const std::vector<Index>& rows,
                                        Index first_row, arrow::MemoryPool* pool);

/// `type` with large strings in place of string views, at any depth.
std::shared_ptr<arrow::DataType> replace_view_types(const std::shared_ptr<arrow::DataType>& type);

/// A checked cast, or `column` itself if it has that type.
std::shared_ptr<arrow::Array> cast_column(const std::shared_ptr<arrow::Array>& column,
                                          const std::shared_ptr<arrow::DataType>& type, arrow::MemoryPool* pool);

}  // namespace quinkit
