#include "io/columnar/columnar_writer.hpp"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/util.h>
#include <arrow/io/file.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/writer.h>
#include <arrow/json/reader.h>
#include <arrow/table.h>
#include <arrow/util/compression.h>
#include <parquet/arrow/writer.h>
#include <parquet/exception.h>

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/columnar/arrow_columns.hpp"
#include "io/columnar/arrow_file.hpp"
#include "io/columnar/schema_metadata.hpp"

namespace quinkit {
namespace {

using Columns = std::vector<std::shared_ptr<arrow::Array>>;
using Format = ArrowFile::Format;

arrow::MemoryPool* pool() { return arrow::system_memory_pool(); }

void writing_arrow(const std::string& path, const std::function<void()>& work) {
  try {
    work();
  } catch (const ArrowError& error) {
    if (!error.status.IsIOError()) refuse("{}: its rows cannot be written so: {}", path, error.status.message());
    throw std::runtime_error(fmt::format("{}: cannot be written: {}", path, error.status.ToString()));
  } catch (const parquet::ParquetException& error) {
    throw std::runtime_error(fmt::format("{}: cannot be written: {}", path, error.what()));
  }
}

std::shared_ptr<arrow::DataType> type_of(const RowSchema::Type& type) {
  using Form = RowSchema::Type::Form;
  arrow::FieldVector children;
  for (const RowSchema::Type& child : type.children) children.push_back(arrow::field(child.name, type_of(child)));
  if (type.form == Form::record) return arrow::struct_(children);
  if (type.form == Form::list) return arrow::list(children.at(0)->type());
  const std::array plain{arrow::null(),    arrow::boolean(), arrow::int64(),
                         arrow::float32(), arrow::float64(), arrow::utf8()};
  return plain.at(static_cast<std::size_t>(type.kind));
}

std::shared_ptr<arrow::Schema> with_added(const arrow::Schema& schema, const std::vector<AddedColumn>& added) {
  arrow::FieldVector fields = schema.fields();
  for (const AddedColumn& column : added) fields.push_back(arrow::field(column.name, type_of({.kind = column.kind()})));
  return arrow::schema(fields, schema.metadata());
}

std::shared_ptr<arrow::Array> array_of(const AddedColumn& column, const std::vector<Index>& rows) {
  const auto build = [&]<class Builder>(Builder&& builder, const auto& append) {
    for (const Index row : rows) check(append(builder, row, row * column.values.width() + column.column));
    return checked(builder.Finish());
  };
  const Array& values = column.values;
  if (column.kind() == Value::Kind::integer)
    return build(arrow::Int64Builder(pool()),
                 [&](auto& into, Index, Index at) { return into.Append(integer_at(values, at)); });
  if (column.kind() == Value::Kind::float32)
    return build(arrow::FloatBuilder(pool()),
                 [&](auto& into, Index, Index at) { return into.Append(values.data<float>()[at]); });
  if (column.kind() == Value::Kind::float64)
    return build(arrow::DoubleBuilder(pool()),
                 [&](auto& into, Index, Index at) { return into.Append(values.data<double>()[at]); });
  return build(arrow::StringBuilder(pool()), [&](auto& into, Index row, Index) {
    const Value value = column.at(row);
    return value.kind == Value::Kind::null ? into.AppendNull() : into.Append(value.text);
  });
}

class BatchWriter {
 public:
  BatchWriter(const std::string& path, std::shared_ptr<arrow::Schema> schema, Format format,
              arrow::Compression::type compression, bool has_int96_timestamps = false)
      : schema_(std::move(schema)), file_(checked(arrow::io::FileOutputStream::Open(path))) {
    if (format == Format::parquet) {
      parquet::WriterProperties::Builder properties;
      properties.memory_pool(pool())->compression(compression)->enable_page_checksum();
      parquet::ArrowWriterProperties::Builder arrow_properties;
      if (has_int96_timestamps) arrow_properties.enable_deprecated_int96_timestamps();
      parquet_ = checked(parquet::arrow::FileWriter::Open(*schema_, pool(), file_, properties.build(),
                                                          arrow_properties.store_schema()->build()));
      return;
    }
    arrow::ipc::IpcWriteOptions options{.memory_pool = pool(), .use_threads = false, .emit_dictionary_deltas = true};
    // As pyarrow writes each by default.
    if (format == Format::arrow_file && arrow::util::Codec::IsAvailable(arrow::Compression::LZ4_FRAME))
      options.codec = checked(arrow::util::Codec::Create(arrow::Compression::LZ4_FRAME));
    ipc_ = checked(format == Format::arrow_file ? arrow::ipc::MakeFileWriter(file_, schema_, options)
                                                : arrow::ipc::MakeStreamWriter(file_, schema_, options));
  }

  void write(Columns columns, const std::vector<AddedColumn>& added, const std::vector<Index>& rows) {
    if (rows.empty()) return;
    for (const AddedColumn& column : added) columns.push_back(array_of(column, rows));
    write(*arrow::RecordBatch::Make(schema_, std::ssize(rows), std::move(columns)));
  }

  void write(const arrow::RecordBatch& batch) {
    if (ipc_) return check(ipc_->WriteRecordBatch(batch));
    // A row group is in memory until it is complete.
    if (group_bytes_ > Index{64} << 20) {
      check(parquet_->NewBufferedRowGroup());
      group_bytes_ = 0;
    }
    group_bytes_ += estimate_value_bytes(batch);
    check(parquet_->WriteRecordBatch(batch));
  }

  void close() {
    check(ipc_ ? ipc_->Close() : parquet_->Close());
    check(file_->Close());
  }

 private:
  std::shared_ptr<arrow::Schema> schema_;
  std::shared_ptr<arrow::io::FileOutputStream> file_;
  std::unique_ptr<parquet::arrow::FileWriter> parquet_;
  std::shared_ptr<arrow::ipc::RecordBatchWriter> ipc_;
  Index group_bytes_ = 0;
};

/// The file's RangeIndex, if the output needs it as a column because it is more than a count of the rows.
std::optional<RangeIndex> find_index_to_store(const ArrowFile& file, const Destination& to, const RowChanges& changes) {
  const std::optional<RangeIndex> index = find_range_index(*file.schema());
  if (!index || !file.schema()->GetAllFieldIndices(index->get_column_name()).empty()) return std::nullopt;
  // Shards of one file must agree, and only the name is the same in all.
  if (to.is_part) return index->name.empty() ? std::nullopt : index;
  const bool is_row_number = index->name.empty() && index->start == 0 && index->step == 1;
  return is_row_number || changes.kept.empty() ? std::nullopt : index;
}

std::shared_ptr<arrow::Array> make_index_column(const RangeIndex& index, const std::vector<Index>& rows) {
  arrow::Int64Builder values(pool());
  for (const Index row : rows) check(values.Append(index.start + index.step * row));
  return checked(values.Finish());
}

/// The shards' dictionaries are merged, and may then have more entries than a narrow index can count.
std::shared_ptr<arrow::Schema> widen_dictionary_indices(const arrow::Schema& schema) {
  arrow::FieldVector fields = schema.fields();
  for (std::shared_ptr<arrow::Field>& field : fields) {
    if (field->type()->id() != arrow::Type::DICTIONARY) continue;
    const auto& type = static_cast<const arrow::DictionaryType&>(*field->type());
    field = field->WithType(arrow::dictionary(arrow::int32(), type.value_type(), type.ordered()));
  }
  return arrow::schema(fields, schema.metadata());
}

/// A column that `batch` lacks is null.
std::shared_ptr<arrow::RecordBatch> cast_batch(const arrow::RecordBatch& batch,
                                               const std::shared_ptr<arrow::Schema>& schema) {
  Columns columns = batch.columns();
  if (!batch.schema()->Equals(schema)) columns.clear();
  for (int index = static_cast<int>(columns.size()); index < schema->num_fields(); ++index) {
    const arrow::Field& field = *schema->field(index);
    const std::shared_ptr<arrow::Array> column = batch.GetColumnByName(field.name());
    columns.push_back(column && column->type_id() != arrow::Type::NA
                          ? cast_column(column, field.type(), pool())
                          : checked(arrow::MakeArrayOfNull(field.type(), batch.num_rows(), pool())));
  }
  return arrow::RecordBatch::Make(schema, batch.num_rows(), columns);
}

class JsonToParquet final : public ParquetWriter {
 public:
  JsonToParquet(const std::string& path, const RowSchema& schema, const std::vector<AddedColumn>& added) : path_(path) {
    arrow::FieldVector fields;
    for (const RowSchema::Type& column : schema.columns()) fields.push_back(arrow::field(column.name, type_of(column)));
    parsing_.explicit_schema = arrow::schema(fields);
    writing_arrow(path, [&] {
      writer_ = std::make_unique<BatchWriter>(path, with_added(*parsing_.explicit_schema, added), Format::parquet,
                                              arrow::Compression::SNAPPY);
    });
  }

  void write(std::string_view json, const std::vector<AddedColumn>& added, const std::vector<Index>& rows) override {
    writing_arrow(path_, [&] {
      Columns columns;
      if (!json.empty()) {
        const arrow::json::ReadOptions reading{.use_threads = false, .block_size = static_cast<int>(json.size() + 1)};
        const auto text = std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(json));
        const auto table = checked(checked(arrow::json::TableReader::Make(pool(), text, reading, parsing_))->Read());
        columns = checked(table->CombineChunksToBatch(pool()))->columns();
      }
      writer_->write(columns, added, rows);
    });
  }

  void close() override {
    writing_arrow(path_, [&] { writer_->close(); });
  }

 private:
  std::string path_;
  arrow::json::ParseOptions parsing_;
  std::unique_ptr<BatchWriter> writer_;
};

}  // namespace

Index rewrite_columnar(const std::string& from, const HivePartition& partition, const Destination& to,
                       const RowChanges& changes) {
  const ArrowFile file(from, partition);
  writing_arrow(to.temporary, [&] {
    const std::optional<RangeIndex> index = find_index_to_store(file, to, changes);
    arrow::FieldVector fields = file.schema()->fields();
    const bool has_added_columns = !changes.added.empty() || std::ssize(fields) > file.get_stored_column_count();
    if (index) fields.push_back(arrow::field(index->get_column_name(), arrow::int64()));
    for (const auto& field : fields) changes.check_is_free(field->name());
    const arrow::Schema schema(fields, adapt_metadata(*file.schema(), has_added_columns, index));
    BatchWriter writer(to.temporary, with_added(schema, changes.added),
                       format_of_name(to.name) == "parquet" ? Format::parquet : file.format(), file.compression(),
                       file.has_int96_timestamps());
    const auto next = file.read({0, file.offsets().back()}, {});
    for (ArrowFile::Batch batch = next(); batch.columns; batch = next()) {
      std::vector<Index> rows;
      for (Index row = batch.rows.begin; row < batch.rows.end; ++row) {
        if (changes.keeps(row)) rows.push_back(row);
      }
      Columns columns = batch.columns->columns();
      for (std::shared_ptr<arrow::Array>& column : columns) column = take_rows(column, rows, batch.rows.begin, pool());
      if (index) columns.push_back(make_index_column(*index, rows));
      writer.write(columns, changes.added, rows);
    }
    writer.close();
  });
  return file.offsets().back();
}

void join_parquet(const std::vector<std::string>& parts, const std::vector<std::string>& sources,
                  const std::string& to) {
  writing_arrow(to, [&] {
    std::vector<std::unique_ptr<ArrowFile>> files;  // the writer may hold on to what their pools gave
    std::shared_ptr<arrow::Schema> schema;
    bool has_int96_timestamps = false;
    for (std::size_t part = 0; part < parts.size(); ++part) {
      const ArrowFile& file = *files.emplace_back(std::make_unique<ArrowFile>(parts[part]));
      if (file.offsets().back() == 0) continue;
      has_int96_timestamps = has_int96_timestamps || file.has_int96_timestamps();
      const std::shared_ptr<arrow::Schema> own = widen_dictionary_indices(*file.schema());
      const auto unified = schema && !schema->Equals(own)
                               ? arrow::UnifySchemas({schema, own}, arrow::Field::MergeOptions::Permissive())
                           : schema ? schema
                                    : own;
      if (!unified.ok()) {
        refuse(
            "{}: its types conflict with those of the shards before it ({}), so they cannot be one Parquet file; write "
            "to a directory",
            sources[part], unified.status().message());
      }
      schema = *unified;
    }
    BatchWriter writer(to, schema ? schema : files.front()->schema(), Format::parquet, files.front()->compression(),
                       has_int96_timestamps);
    for (const std::unique_ptr<ArrowFile>& file : files) {
      const auto next = file->read({0, file->offsets().back()}, {});
      for (ArrowFile::Batch batch = next(); batch.columns; batch = next())
        writer.write(*cast_batch(*batch.columns, schema));
    }
    writer.close();
  });
}

std::unique_ptr<ParquetWriter> open_parquet_writer(const std::string& path, const RowSchema& schema,
                                                   const std::vector<AddedColumn>& added) {
  return std::make_unique<JsonToParquet>(path, schema, added);
}

void require_arrow(const std::string& /*what*/) {}

}  // namespace quinkit
