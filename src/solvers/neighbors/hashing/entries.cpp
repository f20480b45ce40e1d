#include "solvers/neighbors/hashing/entries.hpp"

#include "core/random.hpp"

namespace quinkit::neighbors {
namespace {

/// Reads a row's keys once for all tables of the batch.
struct MakeEntries {
  const BucketKey* keys;
  Index width;
  Index rows;
  Row first_row;
  const Priorities* priorities;
  Index tables;
  Entry* entries;

  static constexpr int tile = is_host<Device> ? 64 : 1;

  KOKKOS_FUNCTION void operator()(Index number) const {
    const Index end = (number + 1) * tile < rows ? (number + 1) * tile : rows;
    for (Index table = 0; table < tables; ++table) {
      const Priorities order = priorities[table];
      for (Index row = number * tile; row < end; ++row)
        entries[table * rows + row] = order.entry(keys[row * width + table], static_cast<Row>(first_row + row));
    }
  }
};

}  // namespace

Priorities Priorities::of_table(std::uint64_t seed, Index table) {
  const auto words = RandomStream(seed, "reservoirs").bits(table);
  return {static_cast<Word>(words[0]), static_cast<Word>(words[1])};
}

TableSorter::TableSorter(const SharedRows& data, DeviceArray<BucketKey> keys, Index tables, std::uint64_t seed)
    : data_(data), keys_(std::move(keys)), tables_(tables), seed_(seed) {}

Index TableSorter::batch() const {
  const Communicator& comm = data_.comm();
  const Index rows = divide_up(data_.total(), comm.size());
  if (!is_host<Device>) return divide_up(Index{1} << 24, rows);
  const Index threads = comm.total(thread_count()) / comm.size();  // each sorts a table of its own
  return round_up(divide_up(Index{1} << (comm.size() == 1 ? 22 : 20), rows), threads);
}

const SortedTables& TableSorter::sort(Range tables, Index reservoir) {
  const Index rows = data_.mine().size();
  std::vector<Priorities> orders;
  sorted_.runs.clear();
  for (Index table = 0; table < tables.size(); ++table) {
    orders.push_back(Priorities::of_table(seed_, tables.begin + table));
    sorted_.runs.push_back(Range{table * rows, (table + 1) * rows});
  }
  const DeviceArray<Priorities> priorities(orders);
  sorted_.entries.resize(tables.size() * rows);
  Kokkos::parallel_for("quinkit::neighbors::make_entries", Loop(0, divide_up(rows, MakeEntries::tile)),
                       MakeEntries{keys_.data() + tables.begin, tables_, rows, data_.first(), priorities.data(),
                                   tables.size(), sorted_.entries.data()});
  sort_runs(sorted_, reservoir, spare_, scratch_);
  if (data_.comm().size() > 1) {
    send_to_owners();
    sort_runs(sorted_, reservoir, spare_, scratch_);
  }
  return sorted_;
}

void TableSorter::send_to_owners() {
  const Communicator& comm = data_.comm();
  std::vector<Entry> received;
  for (Range& run : sorted_.runs) {
    const std::vector<Entry> entries = sorted_.entries.to_vector(run);
    std::vector<Index> counts(comm.size());
    auto from = entries.begin();
    for (int rank = 0; rank < comm.size(); ++rank) {
      const auto is_sent = [&](Entry entry) { return owner_of(key_of(entry), comm.size()) <= rank; };
      counts[rank] = std::partition_point(from, entries.end(), is_sent) - from;
      from += counts[rank];
    }
    const Exchange exchange(comm, counts);
    run = Range{std::ssize(received), std::ssize(received) + exchange.received()};
    received.resize(run.end);
    exchange.send(entries.data(), received.data() + run.begin, sizeof(Entry));
  }
  sorted_.entries.assign(received);
}

}  // namespace quinkit::neighbors
