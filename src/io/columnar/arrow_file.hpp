#pragma once

// A Parquet or Arrow file as Arrow's record batches. Only this folder includes it.

#include <arrow/record_batch.h>
#include <arrow/result.h>
#include <arrow/type.h>
#include <arrow/util/type_fwd.h>

#include <functional>

#include "core/partition.hpp"
#include "io/source/hive_partition.hpp"

namespace parquet {
class FileMetaData;
}

namespace quinkit {

struct ArrowError {
  arrow::Status status;
};

inline void check(const arrow::Status& status) {
  if (!status.ok()) throw ArrowError{status};
}

template <class T>
T checked(arrow::Result<T> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

/// Turns the errors of Arrow into a refusal that starts with `place`.
void reading_arrow(const std::string& place, const std::function<void()>& work);

class ArrowFile {
 public:
  enum class Format { parquet, arrow_file, arrow_stream };
  /// A column's position, and then those of the fields that lead into its records.
  using FieldPath = std::vector<int>;

  struct Batch {
    Range rows;
    std::shared_ptr<arrow::RecordBatch> columns;
  };

  /// Tells the format by the file's first bytes. The keys of `partition` that the file lacks follow its own columns.
  explicit ArrowFile(std::string path, const HivePartition& partition = {});

  const std::string& path() const { return path_; }
  Format format() const { return format_; }
  const std::shared_ptr<arrow::Schema>& schema() const { return schema_; }
  /// The first row of each row group or record batch, and last the number of rows.
  const std::vector<Index>& offsets() const { return offsets_; }
  arrow::Compression::type compression() const;
  /// The number of columns before the partition keys.
  int get_stored_column_count() const { return schema_->num_fields() - static_cast<int>(partition_.size()); }
  /// Whether it has Spark's INT96 timestamps, which are read as microseconds.
  bool has_int96_timestamps() const;
  /// It refuses more than the file may expand to. What it has allocated must go before the file does.
  arrow::MemoryPool* pool() const { return pool_; }

  /// Gives a few megabytes at each call, and then a batch without columns. It has the `wanted` fields at least, or all
  /// if none is.
  std::function<Batch()> read(Range rows, const std::vector<FieldPath>& wanted) const;
  /// Such as "x.parquet, row group 3 (row 3000)".
  std::string place_of(Index row) const;

 private:
  /// From the start of a group, in pieces of about so many rows; null at the end.
  using Reader = std::function<std::shared_ptr<arrow::RecordBatch>(Index rows)>;

  void open_parquet();
  void open_ipc();
  Reader read_parquet(Range groups, const std::vector<FieldPath>& wanted) const;
  Reader read_ipc(Index first_group, const std::vector<FieldPath>& wanted) const;
  Index group_of(Index row) const;
  std::shared_ptr<arrow::RecordBatch> add_partition_columns(std::shared_ptr<arrow::RecordBatch> batch) const;

  std::string path_;
  arrow::MemoryPool* pool_ = nullptr;
  Format format_ = Format::arrow_stream;
  std::shared_ptr<arrow::Schema> schema_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  std::vector<Index> offsets_{0};
  HivePartition partition_;
};

}  // namespace quinkit
