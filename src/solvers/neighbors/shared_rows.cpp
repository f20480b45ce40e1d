#include "core/threads.hpp"
#include "solvers/neighbors/rows.hpp"

namespace quinkit::neighbors {
namespace {

constexpr Index word = sizeof(std::uint64_t);
/// A thread reads about so many bytes at a time.
constexpr Index run_bytes = Index{1} << (is_host<Device> ? 18 : 20);

/// Cuts rows into runs of up to `run_bytes`, or of one row.
std::vector<Range> runs_of(const Rows& rows) {
  std::vector<Range> runs;
  for (Index row = 0; row < rows.count(); ++row) {
    if (runs.empty() || word * (rows.host_starts[row + 1] - rows.host_starts[runs.back().begin]) > run_bytes)
      runs.push_back(Range{row, row});
    ++runs.back().end;
  }
  return runs;
}

}  // namespace

SharedRows::SharedRows(const Communicator& comm, Rows rows) : comm_(comm), local_(std::move(rows)) {
  locate(local_.count(), local_.entries());
}

SharedRows::SharedRows(const Communicator& comm, std::shared_ptr<const StoredSets> sets, Workspace workspace)
    : comm_(comm), stored_(std::move(sets)), workspace_(std::move(workspace)) {
  local_.layout.feature_bytes = word;
  locate(stored_->count(), stored_->entries());
}

void SharedRows::locate(Index count, Index entries) {
  for (const Index each : comm_.gather_all(std::vector<Index>(1, count))) firsts_.push_back(firsts_.back() + each);
  mean_size_ = static_cast<double>(comm_.total(entries)) / static_cast<double>(total());
}

Rows SharedRows::select(const std::vector<Row>& which) const {
  if (!stored_) return local_.select(which);
  std::vector<Index> sizes(which.size());
  for (std::size_t item = 0; item < which.size(); ++item) sizes[item] = stored_->size(which[item]);
  Rows chosen(local_.layout, sizes);
  const std::vector<Range> runs = runs_of(chosen);
  const auto read = [&](Range run, void* into) {
    stored_->read(std::span<const Row>(which).subspan(run.begin, run.size()), static_cast<std::uint64_t*>(into));
  };
  const auto bytes_of = [&](Range run) {
    return Range{word * chosen.host_starts[run.begin], word * chosen.host_starts[run.end]};
  };
  if (!ring_ && has_upload_ring()) ring_ = std::make_shared<UploadRing>(run_bytes);
  const auto is_staged = [&](Range run) { return !is_host<Device> && (!ring_ || bytes_of(run).size() > run_bytes); };
  quinkit::for_each_block("quinkit::neighbors::load", std::ssize(runs), 1, [&](Range block, int thread) {
    const Range run = runs[block.begin];
    char* const into = chosen.features.data() + bytes_of(run).begin;
    if (is_staged(run)) return;
    if (!ring_) return read(run, into);
    std::byte* const buffer = ring_->next_buffer(thread);
    read(run, buffer);
    ring_->send(thread, into, buffer, bytes_of(run).size());
  });
  if (ring_) ring_->finish();
  for (const Range run : runs) {
    if (!is_staged(run)) continue;
    const Values<char> buffer(bytes_of(run).size());
    read(run, buffer.data());
    chosen.features.copy_in(bytes_of(run).begin, buffer.data(), buffer.size());
  }
  return chosen;
}

Index SharedRows::block_of(std::span<const Row> which) const {
  if (!stored_) return std::ssize(which);
  Index count = 0;
  for (Index bytes = 0; count < std::ssize(which) && bytes < workspace_.block_bytes; ++count)
    bytes += word * (stored_->size(which[count]) + 4);
  return count;
}

void SharedRows::for_each_block(const std::vector<Row>& which,
                                const std::function<void(const Rows&, const std::vector<Row>&, Range)>& use) const {
  if (!stored_) return use(local_, which, Range{0, std::ssize(which)});
  for (Range some; some.end < std::ssize(which);) {
    some = Range{some.end, some.end + block_of(std::span<const Row>(which).subspan(some.end))};
    use(select(std::vector<Row>(which.begin() + some.begin, which.begin() + some.end)), rows_of(Range{0, some.size()}),
        some);
  }
}

std::vector<Row> SharedRows::held_of(const std::vector<Row>& rows) const {
  std::vector<Row> held;
  for (const Row row : rows) {
    if (mine().contains(row)) held.push_back(row - first());
  }
  return held;
}

}  // namespace quinkit::neighbors
