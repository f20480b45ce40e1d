#include "io/columnar/arrow_file.hpp"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>
#include <arrow/memory_pool.h>
#include <arrow/scalar.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/exception.h>
#include <parquet/file_reader.h>

#include <map>
#include <mutex>
#include <numeric>
#include <set>

#include "core/error.hpp"
#include "core/interruption.hpp"
#include "core/text.hpp"
#include "io/byte_file.hpp"
#include "io/columnar/arrow_columns.hpp"
#include "io/columnar/footer_outline.hpp"

namespace quinkit {
namespace {

constexpr Index most_row_groups = 100'000;
constexpr int deepest_nesting = 64;
constexpr Index most_rows = Index{1} << 48;

/// A few bytes of a file can claim any size, so each allocation has a limit.
class BoundedPool final : public arrow::MemoryPool {
 public:
  explicit BoundedPool(Index limit) : limit_(limit) {}

  arrow::Status Allocate(Index size, Index alignment, std::uint8_t** out) override {
    return size > limit_ ? too_much(size) : system_->Allocate(size, alignment, out);
  }
  arrow::Status Reallocate(Index old_size, Index size, Index alignment, std::uint8_t** block) override {
    return size > limit_ ? too_much(size) : system_->Reallocate(old_size, size, alignment, block);
  }
  void Free(std::uint8_t* block, Index size, Index alignment) override { system_->Free(block, size, alignment); }
  Index bytes_allocated() const override { return system_->bytes_allocated(); }
  Index total_bytes_allocated() const override { return system_->total_bytes_allocated(); }
  Index num_allocations() const override { return system_->num_allocations(); }
  std::string backend_name() const override { return system_->backend_name(); }

 private:
  arrow::Status too_much(Index size) const {
    return arrow::Status::OutOfMemory(fmt::format("a piece of it expands to {}, past the limit of {}",
                                                  format_bytes(static_cast<double>(size)),
                                                  format_bytes(static_cast<double>(limit_))));
  }

  Index limit_;
  arrow::MemoryPool* system_ = arrow::system_memory_pool();
};

/// Pools are never destroyed, because Arrow's I/O threads may free a buffer after its reader is gone.
arrow::MemoryPool* get_bounded_pool(Index file_bytes) {
  static std::mutex mutex;
  static auto* const pools = new std::map<Index, BoundedPool>;
  const std::scoped_lock lock(mutex);
  const Index limit = std::max(Index{256} << 20, 100 * file_bytes);
  return &pools->try_emplace(limit, limit).first->second;
}

[[noreturn]] void refuse_file(const std::string& place, const std::string& whole_message) {
  const std::string message = shortened(whole_message.substr(0, whole_message.find('\n')), 200);
  if (lowercase(message).contains("crypt"))
    refuse("{}: is encrypted, which is not supported; write it again without encryption", place);
  if (message.contains("past the limit"))
    refuse("{}: {}; write it again with smaller pages or batches", place, message.substr(message.find("a piece")));
  refuse("{}: cannot be read ({}); it may be cut off or damaged, so copy or write it again", place, message);
}

parquet::ReaderProperties properties_for(arrow::MemoryPool* pool) {
  parquet::ReaderProperties properties(pool);
  properties.enable_buffered_stream();  // or a column of a whole row group would be in memory at once
  properties.set_buffer_size(1 << 16);
  properties.set_page_checksum_verification(true);
  return properties;
}

std::shared_ptr<parquet::arrow::FileReader> arrow_reader(const std::string& path, arrow::MemoryPool* pool,
                                                         const std::shared_ptr<parquet::FileMetaData>& metadata) {
  parquet::ArrowReaderProperties properties(false);
  properties.set_pre_buffer(false);
  properties.set_arrow_extensions_enabled(true);  // for the logical types UUID and JSON
  // Nanoseconds would overflow outside the years 1677 to 2262.
  properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
  parquet::arrow::FileReaderBuilder builder;
  check(builder.Open(checked(arrow::io::ReadableFile::Open(path, pool)), properties_for(pool), metadata));
  return checked(builder.memory_pool(pool)->properties(properties)->Build());
}

/// A footer is followed by its length in four bytes, and the file's mark in four more.
void check_footer(ByteFile& file) {
  const Index end = std::max<Index>(0, file.size() - 8);
  Index length = 0;
  const std::string stored = file.read_some(end, 4);
  for (auto byte = stored.rbegin(); byte != stored.rend(); ++byte)
    length = length * 256 + static_cast<unsigned char>(*byte);
  if (length > end) return;
  const FooterOutline outline = outline_footer(file.read_some(end - length, length));
  if (outline.schema_depth > deepest_nesting)
    refuse("{}: its columns are nested more than {} deep", file.path(), deepest_nesting);
  if (outline.row_groups > most_row_groups) {
    refuse("{}: has {} row groups, and a file may have {}; write it again with larger ones", file.path(),
           outline.row_groups, most_row_groups);
  }
}

void add_leaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const parquet::arrow::SchemaField& child : field.children) add_leaves(child, leaves);
}

/// The column that is quickest to unpack, for counting rows.
int narrowest_column(const arrow::Schema& schema) {
  const auto fixed =
      std::ranges::find_if(schema.fields(), [](const auto& field) { return field->type()->bit_width() > 0; });
  return fixed == schema.fields().end() ? 0 : static_cast<int>(fixed - schema.fields().begin());
}

}  // namespace

void reading_arrow(const std::string& place, const std::function<void()>& work) {
  try {
    work();
  } catch (const ArrowError& error) {
    refuse_file(place, error.status.message());
  } catch (const parquet::ParquetException& error) {
    refuse_file(place, error.what());
  } catch (const std::logic_error& error) {  // such as a vector of a length that the file claims
    refuse_file(place, error.what());
  }
}

ArrowFile::ArrowFile(std::string path, const HivePartition& partition) : path_(std::move(path)) {
  ByteFile bytes(path_);
  if (!bytes.is_plain()) refuse("{}: Parquet and Arrow cannot be read through gzip or zstd; unpack it first", path_);
  pool_ = get_bounded_pool(bytes.size());
  const std::string start = bytes.read_some(0, 6);
  if (start.starts_with("FEA1")) refuse("{}: Feather's version 1 is not supported; write it again", path_);
  if (start == "ARROW1") format_ = Format::arrow_file;
  if (start.starts_with("PAR1") || start.starts_with("PARE")) format_ = Format::parquet;
  if (format_ == Format::arrow_stream && !start.starts_with("\xff\xff\xff\xff"))
    refuse("{}: does not start as a Parquet or Arrow file does; it may be damaged, or of another 'format'", path_);
  const std::string mark = format_ == Format::arrow_stream ? std::string("\xff\xff\xff\xff\0\0\0\0", 8)
                                                           : start.substr(0, format_ == Format::parquet ? 4 : 6);
  if (bytes.read_some(std::max<Index>(0, bytes.size() - std::ssize(mark)), std::ssize(mark)) != mark)
    refuse("{}: is cut off at byte {}, before the mark of its end; copy or write it again", path_, bytes.size());
  if (mark == "PAR1") check_footer(bytes);
  reading_arrow(path_ + (format_ == Format::arrow_stream ? "" : ", footer"),
                [&] { format_ == Format::parquet ? open_parquet() : open_ipc(); });
  for (const PartitionKey& key : partition) {
    if (!schema_->GetAllFieldIndices(key.name).empty()) continue;
    schema_ = schema_->AddField(schema_->num_fields(), arrow::field(key.name, arrow::utf8())).ValueOrDie();
    partition_.push_back(key);
  }
}

bool ArrowFile::has_int96_timestamps() const {
  for (int column = 0; metadata_ && column < metadata_->num_columns(); ++column) {
    if (metadata_->schema()->Column(column)->physical_type() == parquet::Type::INT96) return true;
  }
  return false;
}

std::shared_ptr<arrow::RecordBatch> ArrowFile::add_partition_columns(std::shared_ptr<arrow::RecordBatch> batch) const {
  for (const auto& [name, value] : partition_) {
    const arrow::StringScalar scalar = value ? arrow::StringScalar(*value) : arrow::StringScalar();
    batch = checked(batch->AddColumn(batch->num_columns(), name,
                                     checked(arrow::MakeArrayFromScalar(scalar, batch->num_rows(), pool()))));
  }
  return batch;
}

void ArrowFile::open_parquet() {
  metadata_ =
      parquet::ParquetFileReader::Open(checked(arrow::io::ReadableFile::Open(path_, pool())), properties_for(pool()))
          ->metadata();
  check(arrow_reader(path_, pool(), metadata_)->GetSchema(&schema_));
  for (int group = 0; group < metadata_->num_row_groups(); ++group) {
    const Index rows = metadata_->RowGroup(group)->num_rows();
    if (rows < 0 || rows > most_rows - offsets_.back())
      check(arrow::Status::Invalid("row group ", group, " claims ", rows, " rows"));
    offsets_.push_back(offsets_.back() + rows);
  }
}

void ArrowFile::open_ipc() {
  const auto file = checked(arrow::io::MemoryMappedFile::Open(path_, arrow::io::FileMode::READ));
  arrow::ipc::IpcReadOptions options{.memory_pool = pool(), .use_threads = false};
  schema_ = format_ == Format::arrow_file ? checked(arrow::ipc::RecordBatchFileReader::Open(file, options))->schema()
                                          : checked(arrow::ipc::RecordBatchStreamReader::Open(file, options))->schema();
  if (schema_->num_fields() == 0) return;
  const Reader reader = read_ipc(0, {{narrowest_column(*schema_)}});
  for (bool goes_on = true; goes_on;) {
    throw_if_interrupted();
    reading_arrow(place_of(offsets_.back()), [&] {
      const std::shared_ptr<arrow::RecordBatch> batch = reader(0);
      goes_on = batch != nullptr;
      if (!goes_on) return;
      if (batch->num_rows() < 0 || batch->num_rows() > most_rows - offsets_.back())
        check(arrow::Status::Invalid("it claims ", batch->num_rows(), " rows"));
      offsets_.push_back(offsets_.back() + batch->num_rows());
    });
  }
}

arrow::Compression::type ArrowFile::compression() const {
  if (!metadata_ || metadata_->num_row_groups() == 0 || metadata_->num_columns() == 0)
    return arrow::Compression::SNAPPY;
  return metadata_->RowGroup(0)->ColumnChunk(0)->compression();
}

Index ArrowFile::group_of(Index row) const { return std::ranges::upper_bound(offsets_, row) - offsets_.begin() - 1; }

std::string ArrowFile::place_of(Index row) const {
  return fmt::format("{}, {} {} (from row {})", path_, format_ == Format::parquet ? "row group" : "batch",
                     group_of(row), row);
}

ArrowFile::Reader ArrowFile::read_parquet(Range groups, const std::vector<FieldPath>& wanted) const {
  const auto file = arrow_reader(path_, pool(), metadata_);
  std::vector<int> leaves(wanted.empty() ? metadata_->num_columns() : 0);
  std::ranges::iota(leaves, 0);
  for (const FieldPath& path : wanted) {
    const parquet::arrow::SchemaField* field = &file->manifest().schema_fields.at(path.front());
    for (std::size_t level = 1; level < path.size(); ++level) field = &field->children.at(path[level]);
    add_leaves(*field, leaves);
  }
  std::vector<int> numbers(groups.size());
  std::ranges::iota(numbers, groups.begin);
  const std::shared_ptr<arrow::RecordBatchReader> batches = checked(file->GetRecordBatchReader(numbers, leaves));
  return [file, batches](Index rows) {
    file->set_batch_size(rows);
    return checked(batches->Next());
  };
}

ArrowFile::Reader ArrowFile::read_ipc(Index first_group, const std::vector<FieldPath>& wanted) const {
  const auto file = checked(arrow::io::MemoryMappedFile::Open(path_, arrow::io::FileMode::READ));
  std::set<int> columns;
  for (const FieldPath& path : wanted) columns.insert(path.front());
  const arrow::ipc::IpcReadOptions options{
      .memory_pool = pool(), .included_fields = {columns.begin(), columns.end()}, .use_threads = false};
  if (format_ == Format::arrow_file) {
    return [batches = checked(arrow::ipc::RecordBatchFileReader::Open(file, options)),
            next = static_cast<int>(first_group)](Index) mutable {
      return next < batches->num_record_batches() ? checked(batches->ReadRecordBatch(next++)) : nullptr;
    };
  }
  const auto batches = checked(arrow::ipc::RecordBatchStreamReader::Open(file, options));
  for (Index group = 0; group < first_group; ++group) check(batches->Next().status());
  return [batches](Index) { return checked(batches->Next()); };
}

std::function<ArrowFile::Batch()> ArrowFile::read(Range rows, const std::vector<FieldPath>& wanted) const {
  if (rows.size() == 0) return [] { return Batch(); };
  struct State {
    Reader reader;
    /// What was read and not yet given, from row `at` on.
    std::shared_ptr<arrow::RecordBatch> rest;
    Index at = 0;
    Index row_bytes = 1;
    Index piece_rows = 1;
  };
  const Range groups{group_of(rows.begin), group_of(rows.end - 1) + 1};
  const auto state = std::make_shared<State>(State{.at = offsets_[groups.begin]});
  std::vector<FieldPath> stored_fields = wanted;
  std::erase_if(stored_fields, [&](const FieldPath& path) { return path.front() >= get_stored_column_count(); });
  if (stored_fields.empty() && !wanted.empty()) stored_fields = {{narrowest_column(*schema_)}};
  reading_arrow(place_of(state->at), [&] {
    state->reader =
        format_ == Format::parquet ? read_parquet(groups, stored_fields) : read_ipc(groups.begin, stored_fields);
  });
  const auto next_piece = [this, state, is_band = wanted.size() >= 8] {
    while (!state->rest || state->rest->num_rows() == 0) {
      // Within one group, so that a fault has its place.
      state->rest = state->reader(std::min(state->piece_rows, offsets_[group_of(state->at) + 1] - state->at));
      if (!state->rest) check(arrow::Status::Invalid("it has fewer rows than it claims"));
      // Parquet's reader builds its arrays itself, but Arrow's takes them from the file as they are.
      check(format_ == Format::parquet ? state->rest->Validate() : state->rest->ValidateFull());
      state->row_bytes = 1 + estimate_value_bytes(*state->rest) / std::max<Index>(1, state->rest->num_rows());
    }
    std::shared_ptr<arrow::RecordBatch> piece = state->rest->Slice(0, state->piece_rows);
    state->rest = state->rest->Slice(piece->num_rows());
    // Many columns are turned into rows, which must stay in the cache meanwhile.
    const Index target_bytes = std::max<Index>(is_band ? 0 : 1 << 20, Index{8192} * piece->num_columns());
    state->piece_rows =
        std::clamp<Index>(target_bytes / state->row_bytes, 1, std::min<Index>(4 * state->piece_rows, 1 << 16));
    return piece;
  };
  return [this, state, rows, next_piece] {
    Batch batch;
    while (!batch.columns && state->at < rows.end) {
      throw_if_interrupted();
      reading_arrow(place_of(state->at), [&] {
        const std::shared_ptr<arrow::RecordBatch> piece = next_piece();
        const Range some = overlap(rows, {state->at, state->at + piece->num_rows()});
        if (some.size() > 0) batch = {some, add_partition_columns(piece->Slice(some.begin - state->at, some.size()))};
        state->at += piece->num_rows();
      });
    }
    return batch;
  };
}

}  // namespace quinkit
