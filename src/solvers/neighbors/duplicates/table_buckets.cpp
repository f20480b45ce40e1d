#include "solvers/neighbors/duplicates/table_buckets.hpp"

#include <numeric>

#include "core/threads.hpp"

namespace quinkit::neighbors {
namespace {

constexpr Index entry_bytes = sizeof(Entry);

/// Puts entries in the order of their classes, and gives how many each has.
template <class ClassOf>
std::vector<Index> classify(std::vector<Entry>& entries, Index classes, const ClassOf& class_of) {
  if (classes == 1) return std::vector<Index>(1, std::ssize(entries));
  std::vector<Index> counts(classes);
  for (const Entry entry : entries) ++counts[class_of(key_of(entry))];
  std::vector<Index> next(classes);
  std::exclusive_scan(counts.begin(), counts.end(), next.begin(), Index{0});
  std::vector<Entry> ordered(entries.size());
  for (const Entry entry : entries) ordered[next[class_of(key_of(entry))]++] = entry;
  entries.swap(ordered);
  return counts;
}

/// The entries that a rank owns, unsorted. Each table's are cut into parts by their keys.
class Runs {
 public:
  Runs(const SharedRows& data, Index tables, Index run_bytes)
      : data_(data),
        tables_(tables),
        parts_(divide_up(entry_bytes * divide_up(data.total(), data.comm().size()), run_bytes)),
        store_(data.workspace().make_store()),
        pieces_(tables * parts_) {}

  Index count() const { return std::ssize(pieces_); }
  Index table_of(Index run) const { return run / parts_; }

  /// Collective.
  void add(const RowKeys& keys, Range rows, const TableBuckets::EntryOf& entry_of) {
    const Communicator& comm = data_.comm();
    std::vector<std::vector<Entry>> entries(tables_);
    std::vector<std::vector<Index>> counts(tables_);
    const std::vector<BucketKey> block = keys.read(rows);
    for_each_block("quinkit::neighbors::make_entries", tables_, 1, [&](Range one, int) {
      std::vector<Entry>& own = entries[one.begin];
      own.reserve(rows.size());
      for (Index at = 0; at < rows.size(); ++at) {
        const Entry entry = entry_of(one.begin, static_cast<Row>(rows.begin + at), &block[at * keys.tables()]);
        if (key_of(entry) != no_key) own.push_back(entry);
      }
      counts[one.begin] = classify(own, comm.size(), [&](BucketKey key) { return owner_of(key, comm.size()); });
    });
    for (Index table = 0; table < tables_ && comm.size() > 1; ++table)
      entries[table] = Exchange(comm, counts[table]).send(entries[table]);
    comm.together([&] {
      for_each_block("quinkit::neighbors::store_entries", tables_, 1,
                     [&](Range one, int) { store(one.begin, entries[one.begin]); });
    });
  }

  Index size(Index run) const {
    Index bytes = 0;
    for (const Range piece : pieces_[run]) bytes += piece.size();
    return bytes / entry_bytes;
  }

  void read(Index run, Entry* into) const {
    for (const Range piece : pieces_[run]) store_->read(piece, std::exchange(into, into + piece.size() / entry_bytes));
  }

 private:
  void store(Index table, std::vector<Entry>& entries) {
    // The high bits of a key have chosen the rank.
    const std::vector<Index> counts =
        classify(entries, parts_, [&](BucketKey key) { return scaled_to(mix(key), parts_); });
    Index next = store_->append(entries).begin;
    for (Index part = 0; part < parts_; ++part) {
      const Range piece{next, next + entry_bytes * counts[part]};
      if (piece.size() > 0) pieces_[table * parts_ + part].push_back(piece);
      next = piece.end;
    }
  }

  const SharedRows& data_;
  Index tables_;
  Index parts_;
  std::shared_ptr<ByteStore> store_;
  std::vector<std::vector<Range>> pieces_;
};

std::vector<Row> shared_members(std::span<const Entry> sorted, Priorities order, Row first_new) {
  std::vector<Row> members;
  for (std::size_t first = 0, last = 0; first < sorted.size(); first = last) {
    while (last < sorted.size() && key_of(sorted[last]) == key_of(sorted[first])) ++last;
    if (last - first < 2) continue;
    Row highest = 0;
    for (std::size_t at = first; at < last; ++at)
      highest = std::max(highest, members.emplace_back(order.row_of(sorted[at])));
    members.back() = ~members.back();
    if (highest < first_new) members.resize(members.size() - (last - first));
  }
  return members;
}

}  // namespace

TableBuckets::TableBuckets(const SharedRows& data, const RowKeys& keys, const std::vector<Priorities>& orders,
                           const EntryOf& entry_of, Row first_new, const Pause& pause)
    : store_(data.workspace().make_store()), lists_(orders.size()) {
  const Communicator& comm = data.comm();
  const Index block_bytes = data.workspace().block_bytes;
  Runs runs(data, std::ssize(orders), 2 * block_bytes / (is_host<Device> ? thread_count() : 1));
  const Index block_rows = divide_up(block_bytes, entry_bytes * keys.tables());
  const Range mine{0, data.mine().size()};
  for (Index first = 0; comm.any(first < mine.end); first += block_rows) {
    pause();
    runs.add(keys, overlap(mine, Range{first, first + block_rows}), entry_of);
  }

  SortedTables sorted;
  DeviceArray<Entry> spare;
  DeviceArray<char> scratch;
  const auto sort_some = [&](Range some) {
    const Array entries = Array::whole(element_of<Index>, Shape{sorted.runs.back().end});
    for_each_block("quinkit::neighbors::read_entries", some.size(), 1, [&](Range one, int) {
      runs.read(some.begin + one.begin, entries.data<Entry>() + sorted.runs[one.begin].begin);
    });
    sorted.entries = DeviceArray<Entry>(entries);
    sort_runs(sorted, data.total(), spare, scratch);
    if (!is_host<Device>) sorted.entries.copy_out(Range{0, sorted.entries.size()}, entries.data<Entry>());
    std::vector<Range> lists(some.size());
    for_each_block("quinkit::neighbors::find_buckets", some.size(), 1, [&](Range one, int) {
      const Range run = sorted.runs[one.begin];
      lists[one.begin] = store_->append(shared_members(entries.values<Entry>().subspan(run.begin, run.size()),
                                                       orders[runs.table_of(some.begin + one.begin)], first_new));
    });
    for (Index at = 0; at < some.size(); ++at) lists_[runs.table_of(some.begin + at)].push_back(lists[at]);
    sorted.entries = DeviceArray<Entry>();
  };
  for (Range some; comm.any(some.end < runs.count());) {
    pause();
    sorted.runs.clear();
    some.begin = some.end;
    for (Index end = 0; some.end < runs.count() && entry_bytes * end < 2 * block_bytes; end = sorted.runs.back().end)
      sorted.runs.push_back(Range{end, end + runs.size(some.end++)});
    comm.together([&] {
      if (some.size() > 0) sort_some(some);
    });
  }
}

SharedBuckets TableBuckets::of(Index table) const {
  SharedBuckets shared;
  for (const Range list : lists_[table]) {
    const std::size_t before = shared.members.size();
    shared.members.resize(before + list.size() / sizeof(Row));
    store_->read(list, shared.members.data() + before);
  }
  shared.buckets.reserve(std::count_if(shared.members.begin(), shared.members.end(), [](Row row) { return row < 0; }));
  for (Index at = 0; at < std::ssize(shared.members); ++at) {
    if (shared.members[at] >= 0) continue;
    shared.members[at] = ~shared.members[at];
    shared.buckets.push_back(Range{shared.buckets.empty() ? 0 : shared.buckets.back().end, at + 1});
  }
  return shared;
}

}  // namespace quinkit::neighbors
