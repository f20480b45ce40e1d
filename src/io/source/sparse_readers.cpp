#include "io/source/sparse_readers.hpp"

#include <mutex>
#include <numeric>

#include "core/error.hpp"
#include "core/memory.hpp"
#include "core/threads.hpp"
#include "io/formats/compressed_matrix.hpp"
#include "io/source/categories.hpp"
#include "io/sparse/matrix_rows.hpp"

namespace quinkit {
namespace {

CompressedMatrix matrix_in(const Source& source, const std::string& path) {
  std::optional<CompressedMatrix> matrix = open_compressed_matrix(path, source.format, source.dataset());
  if (!matrix) refuse("{}: shards must all be sparse or all be dense", path);
  return std::move(*matrix);
}

void add_matrix_rows(const CompressedMatrix& matrix, Range rows, const std::vector<CompressedMatrix::Entry>& entries,
                     bool keeps_values, std::vector<RowBatch>& batches) {
  const Index batch_rows = std::clamp<Index>(rows.size() / (Index{2} * thread_count()), 1, 1024);
  const std::size_t before = batches.size();
  batches.resize(before + divide_up(rows.size(), batch_rows));
  for_each_block("quinkit::matrix_rows", rows.size(), batch_rows, [&](Range some, int) {
    RowBatch& batch = batches[before + some.begin / batch_rows];
    auto entry = std::ranges::lower_bound(entries, rows.begin + some.begin, {}, &CompressedMatrix::Entry::row);
    ParsedRow parsed;
    for (Index row = rows.begin + some.begin; row < rows.begin + some.end; ++row) {
      for (; entry != entries.end() && entry->row == row; ++entry) {
        if (!std::isfinite(entry->value))
          refuse("{}, row {}, column {}: is {}; mend it", matrix.label, row, entry->column, entry->value);
        parsed.features.push_back(entry->column);
        parsed.values.push_back(entry->value);
      }
      try {
        batch.add(parsed, keeps_values);
      } catch (const RowFault& fault) {
        refuse("{}, row {}: {}", matrix.label, row, fault.problem);
      }
    }
    batch.finish();
  });
}

}  // namespace

std::vector<RowBatch> read_documents(const DocumentReader& reader, bool keeps_values, Sparse& sparse) {
  sparse.reading = reader.reading();
  sparse.shingling = reader.shingling();
  std::vector<Shingler> shinglers(thread_count(), reader.shingler());
  std::map<FilePlace, RowBatch> pieces;
  std::mutex mutex;
  reader.read_share([&](FilePlace place, const Documents& documents, int thread) {
    RowBatch batch;
    ParsedRow row;
    documents([&](const Document& document) {
      shinglers[thread].parse(document.text, row.features);
      batch.add(row, keeps_values);
      if (sparse.reading.contains("key")) batch.keys.push_back(document.key);
    });
    batch.finish();
    const std::lock_guard lock(mutex);
    pieces[place] = std::move(batch);
  });
  std::vector<RowBatch> batches;
  for (auto& [place, batch] : pieces)
    sparse.offsets[place.first + 1] += std::ssize(batches.emplace_back(std::move(batch)).sizes);
  sparse.offsets = reader.offsets_from(sparse.offsets);
  return batches;
}

std::vector<RowBatch> read_compressed_rows(const Communicator& comm, const Source& source, const SparseRequest& request,
                                           Sparse& sparse) {
  std::vector<Index>& offsets = sparse.offsets;
  const Range my_files = comm.my_share(std::ssize(source.paths));
  comm.together([&] {
    for (Index file = my_files.begin; file < my_files.end; ++file)
      offsets[file + 1] = matrix_in(source, source.paths[file]).rows;
  });
  comm.sum(offsets);
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  const Range mine = comm.my_share(offsets.back());
  require_host_memory(comm, 16 * static_cast<double>(mine.size()), source.label());
  std::vector<RowBatch> batches;
  std::vector<std::string> names;
  comm.together([&] {
    for (Index file = 0; file < std::ssize(source.paths); ++file) {
      const std::string& path = source.paths[file];
      const Range rows =
          overlap({mine.begin - offsets[file], mine.end - offsets[file]}, {0, offsets[file + 1] - offsets[file]});
      if (rows.size() == 0) continue;
      const CompressedMatrix matrix = matrix_in(source, path);
      matrix.read(rows, [&](Range some, const auto& entries) {
        add_matrix_rows(matrix, some, entries, request.values, batches);
      });
      if (source.format != "h5ad") continue;
      const std::unique_ptr<ArrayFile> cells = open_array(path, source.format, source.dataset());
      for (const std::string& name : cells->names_rows ? cells->read_row_names(rows) : std::vector<std::string>())
        check_name(names.emplace_back(name), [&] { return path + ", a cell's name"; });
    }
  });
  if (comm.any(std::ssize(names) < mine.size())) return batches;
  sparse.reading["key"] = "key";
  if (!batches.empty()) batches.front().keys = std::move(names);
  return batches;
}

std::optional<MatrixColumns> matrix_columns(const Communicator& comm, const Source& source) {
  if (source.has_lines() || source.may_have_documents()) return std::nullopt;
  const auto columns_in = [&](const std::string& path) -> MatrixColumns {
    if (source.format == "mtx") return {{read_real_matrix_header(path).columns}, element_of<double>, 1};
    const CompressedMatrix matrix = matrix_in(source, path);
    MatrixColumns own{{matrix.columns}, matrix.values->scalar.precision()};
    if (source.format == "h5ad") own.columns.names = open_array(path, source.format, source.dataset())->column_names;
    for (const std::string& name : own.columns.names) check_name(name, [&] { return path + ", a column's name"; });
    return own;
  };
  MatrixColumns first;
  bool is_wide = false;
  comm.together([&] {
    first = columns_in(source.paths.front());
    const Range mine = comm.my_share(std::ssize(source.paths) - 1);
    for (const std::string& path : std::span(source.paths).subspan(1 + mine.begin, mine.size())) {
      const MatrixColumns other = columns_in(path);
      is_wide = is_wide || other.precision == element_of<double>;
      if (other.columns.count != first.columns.count || other.columns.names != first.columns.names)
        refuse("{}: must have the same columns as {}, in the same order", path, source.paths.front());
    }
  });
  if (comm.any(is_wide)) first.precision = element_of<double>;
  return first;
}

SparseOutline outline_compressed_rows(const Communicator& comm, const Source& source) {
  SparseOutline outline;
  const Range mine = comm.my_share(std::ssize(source.paths));
  comm.together([&] {
    for (const std::string& path : std::span(source.paths).subspan(mine.begin, mine.size())) {
      const CompressedMatrix matrix = matrix_in(source, path);
      outline = {outline.rows + matrix.rows, outline.entries + row_count(matrix.values->shape), outline.bytes};
    }
  });
  return {comm.total(outline.rows), comm.total(outline.entries), outline.bytes};
}

}  // namespace quinkit
