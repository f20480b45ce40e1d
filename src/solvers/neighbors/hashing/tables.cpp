#include "solvers/neighbors/hashing/tables.hpp"

#include "solvers/neighbors/cpu/kernels.hpp"

namespace quinkit::neighbors {
namespace {

Index slots_for(Index entries) { return entries / 4 + 1; }
Index words_for(Index entries) { return round_up(2 * entries + slots_for(entries) + 1, 16); }

struct StoreEntries {
  const Entry* entries;
  Priorities priorities;
  BucketKey* keys;
  Row* members;

  KOKKOS_FUNCTION void operator()(Index at) const {
    keys[at] = key_of(entries[at]);
    members[at] = priorities.row_of(entries[at]);
  }
};

struct FillDirectory {
  Table table;
  Word size;
  Word* directory;

  KOKKOS_FUNCTION void operator()(Index slot) const {
    Word low = 0;
    for (Word high = size; low < high;) {
      const Word middle = (low + high) / 2;
      if (table.slot_of(table.keys[middle]) < slot) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    directory[slot] = low;
  }
};

struct LargestSlot {
  const Word* directory;

  KOKKOS_FUNCTION void operator()(Index slot, Word& largest) const {
    const Word size = directory[slot + 1] - directory[slot];
    largest = size > largest ? size : largest;
  }
};

Index largest_slot(const Table& table) {
  Word largest = 0;
  Kokkos::parallel_reduce("quinkit::neighbors::largest_slot", Loop(0, table.slots), LargestSlot{table.directory},
                          Kokkos::Max<Word>(largest));
  return largest;
}

struct MakeRequests {
  KeyBlock block;
  int probes;
  Request* requests;

  KOKKOS_FUNCTION void operator()(Index item, Warp warp, Scratch /*scratch*/) const {
    const BucketKey* const keys = block.keys_of(item);
    Request* const into = requests + item * block.width;
    if (probes == 1) return warp.each(block.width, [&](int at) { into[at] = Request{keys[at], at}; });
    warp.each(block.width, [&](int at) { into[at] = Request{keys[at], at / probes}; });
  }
};

struct Find {
  const Table* tables;
  const Request* requests;
  Bucket* buckets;

  KOKKOS_FUNCTION void operator()(Index at) const { buckets[at] = tables[requests[at].table].find(requests[at].key); }
};

struct PackMembers {
  const Bucket* buckets;
  const Index* starts;
  Row* packed;

  KOKKOS_FUNCTION void operator()(Index at) const {
    for (Index member = 0; member < starts[at + 1] - starts[at]; ++member)
      packed[starts[at] + member] = buckets[at].members[member];
  }
};

}  // namespace

Tables::Tables(const SharedRows& data, const DeviceArray<BucketKey>& keys, const Scheme& scheme, const SearchSpec& spec,
               const Pause& pause)
    : comm_(data.comm()), kernel_(spec.kernel) {
  TableSorter sorter(data, keys, scheme.tables, spec.seed);
  const Index batch = sorter.batch();
  std::vector<Table> tables;
  for (Index first = 0; first < scheme.tables; first += batch) {
    pause();
    store(sorter.sort(Range{first, std::min(first + batch, scheme.tables)}, scheme.reservoir), first, spec.seed,
          tables);
  }
  tables_.assign(tables);
  for (const Table& table : tables) {
    if (largest_bucket_ < scheme.reservoir) largest_bucket_ = std::max(largest_bucket_, largest_slot(table));
  }
  largest_bucket_ = std::min(scheme.reservoir, comm_.most(largest_bucket_));
}

void Tables::store(const SortedTables& sorted, Index first_table, std::uint64_t seed, std::vector<Table>& tables) {
  std::vector<Index> words;
  words.reserve(sorted.runs.size());
  for (const Range run : sorted.runs) words.push_back(words_for(run.size()));
  const std::vector<Index> starts = starts_of(words);
  Word* const memory = storage_.emplace_back(starts.back()).data();
  for (std::size_t number = 0; number < words.size(); ++number) {
    const Index size = sorted.runs[number].size();
    Word* const keys = memory + starts[number];
    Row* const members = reinterpret_cast<Row*>(keys + size);
    Word* const directory = keys + 2 * size;
    tables.push_back(
        Table{keys, members, directory, static_cast<Word>(slots_for(size)), static_cast<Word>(comm_.size())});
    Kokkos::parallel_for(
        "quinkit::neighbors::store_entries", Loop(0, size),
        StoreEntries{sorted.entries.data() + sorted.runs[number].begin,
                     Priorities::of_table(seed, first_table + static_cast<Index>(number)), keys, members});
    if constexpr (is_host<Device>) {
      if (kernel_ == Kernel::tuned) {
        cpu::fill_directory(tables.back(), size, directory);
        continue;
      }
    }
    Kokkos::parallel_for("quinkit::neighbors::fill_directory", Loop(0, slots_for(size) + 1),
                         FillDirectory{tables.back(), static_cast<Word>(size), directory});
  }
}

Index Tables::bytes() const {
  Index words = 0;
  for (const DeviceArray<Word>& some : storage_) words += some.size();
  return words * Index{sizeof(Word)};
}

const DeviceArray<Bucket>& Tables::look_up(KeyBlock block) {
  requests_.resize(block.count * block.width);
  WarpLauncher().run("quinkit::neighbors::make_requests", block.count, {},
                     MakeRequests{block, static_cast<int>(block.width / tables_.size()), requests_.data()});
  if (comm_.size() == 1) {
    find_requested();
  } else {
    ask_owners();
  }
  return buckets_;
}

void Tables::find_requested() {
  buckets_.resize(requests_.size());
  if constexpr (is_host<Device>) {
    if (kernel_ == Kernel::tuned) return cpu::find(tables_.data(), requests_, buckets_.data());
  }
  Kokkos::parallel_for("quinkit::neighbors::find", Loop(0, requests_.size()),
                       Find{tables_.data(), requests_.data(), buckets_.data()});
}

void Tables::fetch_members(const std::vector<Index>& starts, const Exchange& asked) {
  packed_.resize(starts.back());
  if constexpr (is_host<Device>) {
    if (kernel_ == Kernel::tuned) cpu::pack_members(buckets_, starts.data(), packed_.data());
  }
  if (!is_host<Device> || kernel_ != Kernel::tuned) {
    const DeviceArray<Index> starts_on_device(starts);
    Kokkos::parallel_for("quinkit::neighbors::pack_members", Loop(0, buckets_.size()),
                         PackMembers{buckets_.data(), starts_on_device.data(), packed_.data()});
  }
  std::vector<Index> members_for(comm_.size());
  for (int rank = 0; rank < comm_.size(); ++rank)
    members_for[rank] = starts[asked.received_from(rank).end] - starts[asked.received_from(rank).begin];
  const Exchange exchange(comm_, members_for);
  if (!is_host<Device>) return fetched_.assign(exchange.send(packed_.to_vector()));
  fetched_.resize(exchange.received());
  exchange.send(packed_.data(), fetched_.data(), sizeof(Row));
}

void Tables::ask_owners() {
  const std::vector<Request> requests = requests_.to_vector();
  const Index count = std::ssize(requests);
  const Route route(comm_, count, [&, me = comm_.rank(), ranks = comm_.size()](Index at) {
    return requests[at].key == no_key ? me : owner_of(requests[at].key, ranks);
  });
  const Exchange& asked = route.exchange();
  requests_.assign(route.send(requests));
  find_requested();

  // The buckets that this rank asked itself for are read where they lie.
  const std::vector<Bucket> found = buckets_.to_vector();
  const Range own = asked.received_from(comm_.rank());
  std::vector<int> sizes(found.size());
  for (Index at = 0; at < std::ssize(found); ++at) sizes[at] = own.contains(at) ? 0 : static_cast<int>(found[at].size);
  fetch_members(starts_of(sizes), asked);

  sizes = asked.reply(sizes);
  std::vector<Bucket> answers(count);
  const Row* next = fetched_.data();
  for (Index at = 0; at < count; next += sizes[at++]) answers[at] = Bucket{next, sizes[at]};
  std::copy_n(found.begin() + own.begin, own.size(), answers.begin() + asked.sent_to(comm_.rank()).begin);
  buckets_.assign(route.in_first_order(answers));
}

}  // namespace quinkit::neighbors
