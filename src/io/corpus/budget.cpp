#include "io/corpus/budget.hpp"

#include <fmt/format.h>

#include "core/memory.hpp"
#include "io/scratch.hpp"

namespace quinkit {
namespace {

/// For reading and for blocks of rows.
constexpr double buffer_bytes = 80e6;
/// For each document: its place and its group, a table's buckets, and at the end its results.
constexpr double resident_bytes = 64;
constexpr double excerpt_bytes = 200;
constexpr double key_bytes = 50;
/// The usual 16 tables have a key, an entry and maybe a place in a bucket for each document.
constexpr double table_bytes = 16 * (4 + 8 + 4);

}  // namespace

CorpusNeeds::CorpusNeeds(const SparseOutline& documents, Index rows, const SparseOutline* queries)
    : shingles(8 * static_cast<double>(documents.entries)) {
  const auto count = static_cast<double>(rows);
  if (queries != nullptr) {
    segments = count * (16 + key_bytes);
    resident = count * 16;
    shared = 32 * static_cast<double>(queries->entries);
  } else {
    segments = shingles + count * (excerpt_bytes + key_bytes);
    tables = count * table_bytes;
    resident = count * resident_bytes;
  }
}

double CorpusNeeds::memory(Index ranks) const {
  constexpr double margin = 1.1;  // for an outline that is too low, and shares that are not even
  return margin * (segments + tables + resident) / static_cast<double>(ranks) + shared + buffer_bytes;
}

CorpusBudget::CorpusBudget(const Communicator& comm, const RunView& run, const std::string& stage,
                           const CorpusNeeds& needs)
    : folder_(scratch_of(run, stage)),
      memory_(static_cast<double>(run.memory ? *run.memory : free_bytes_per_rank(comm))) {
  // A corpus that is larger than memory takes long to read, so it is read in steps even if little of it is kept.
  spills_ = program_bytes + std::max(needs.memory(comm.size()), needs.shingles / comm.size()) > memory_;
  const double spare =
      std::max(0.0, memory_ - program_bytes - buffer_bytes - needs.shared - needs.resident / comm.size());
  for_segments_ = spare * (spills_ ? 0.125 : needs.segments / (needs.segments + needs.tables + 1));
  for_tables_ = spills_ ? spare / 2 : spare - for_segments_;
}

MakeStore CorpusBudget::stores_of(double bytes) const {
  return [most = static_cast<Index>(std::min(bytes, 1e18)), folder = folder_] {
    return make_memory_store(most, [folder] { return FileStore::create_in(folder); });
  };
}

std::shared_ptr<ByteStore> CorpusBudget::make_segment_store() const { return stores_of(for_segments_)(); }

Workspace CorpusBudget::workspace() const {
  constexpr double least_block = 1 << 18;
  Workspace workspace;
  const double most = std::max(least_block, (memory_ - program_bytes) / 40);
  workspace.block_bytes = static_cast<Index>(std::min(static_cast<double>(workspace.block_bytes), most));
  workspace.make_store = stores_of(for_tables_ / 2);  // a search has two large ones
  return workspace;
}

void CorpusBudget::check_resident(const Communicator& comm, Index my_rows) const {
  const double least = program_bytes + resident_bytes * comm.largest(static_cast<double>(my_rows));
  if (least > memory_)
    comm.warn(fmt::format(
        "a rank needs about {} even with its documents in scratch, and has {}; use more ranks, or raise 'memory'",
        format_bytes(least), format_bytes(memory_)));
}

}  // namespace quinkit
