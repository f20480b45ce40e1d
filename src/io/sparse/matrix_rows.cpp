#include "io/sparse/matrix_rows.hpp"

#include "core/error.hpp"
#include "core/memory.hpp"
#include "core/threads.hpp"

namespace quinkit {
namespace {

constexpr Index batch_rows = 1024;

struct Entry {
  /// Within its batch.
  std::int32_t row;
  std::uint32_t column;
  double value;
};

RowBatch batch_of(std::vector<Entry> entries, Index rows, bool keeps_values) {
  std::vector<ParsedRow> parsed(rows);
  for (const Entry& entry : entries) {
    parsed[entry.row].features.push_back(entry.column);
    parsed[entry.row].values.push_back(entry.value);
  }
  entries = {};
  RowBatch batch;
  for (ParsedRow& row : parsed) batch.add(row, keeps_values);
  batch.finish();
  return batch;
}

}  // namespace

MatrixMarketHeader read_real_matrix_header(const std::string& path) {
  const MatrixMarketHeader header = read_matrix_market_header(path);
  if (header.is_complex) refuse("{}: holds complex numbers, and this task takes real ones", path);
  if (header.symmetry != MatrixMarketHeader::Symmetry::general && header.rows != header.columns)
    refuse("{}: has a symmetry, but is not square; mend its banner", path);
  return header;
}

std::vector<RowBatch> read_matrix_rows(const Communicator& comm, const std::vector<std::string>& paths,
                                       bool keeps_values, std::vector<Index>& offsets) {
  std::vector<MatrixMarketHeader> headers;
  comm.on_root([&] {
    for (const std::string& path : paths) headers.push_back(read_real_matrix_header(path));
  });
  headers = comm.gather_all(headers);
  offsets = {0};
  for (const MatrixMarketHeader& header : headers) offsets.push_back(offsets.back() + header.rows);
  const Index rank_rows = std::max<Index>(1, divide_up(offsets.back(), comm.size()));
  const Range mine = overlap({comm.rank() * rank_rows, (comm.rank() + 1) * rank_rows}, {0, offsets.back()});
  require_host_memory(comm, 16 * static_cast<double>(mine.size()), paths.front());

  std::vector<std::vector<Entry>> entries(divide_up(mine.size(), batch_rows));
  for (std::size_t file = 0; file < paths.size(); ++file) {
    const auto owner = [&](Index row, Index) { return static_cast<int>((offsets[file] + row) / rank_rows); };
    read_matrix_market_entries(comm, paths[file], headers[file], owner, [&](std::span<const MatrixEntry> some) {
      for (const MatrixEntry& entry : some) {
        const Index row = offsets[file] + entry.row - mine.begin;
        if (entry.real == 0) continue;
        entries[row / batch_rows].push_back(
            {static_cast<std::int32_t>(row % batch_rows), static_cast<std::uint32_t>(entry.column + 1), entry.real});
      }
    });
  }
  std::vector<RowBatch> batches(entries.size());
  comm.together([&] {
    for_each_block("quinkit::matrix_rows", mine.size(), batch_rows, [&](Range rows, int) {
      const Index batch = rows.begin / batch_rows;
      try {
        batches[batch] = batch_of(std::move(entries[batch]), rows.size(), keeps_values);
      } catch (const RowFault& fault) {
        refuse("{}: {}", paths.front(), fault.problem);
      }
    });
  });
  return batches;
}

}  // namespace quinkit
