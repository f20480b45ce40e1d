#pragma once

// A table as sorted words, each a key above a row's priority. A bucket's members then lie together in a random order,
// so its first ones are a uniform sample, whichever ranks they came from.

#include "solvers/neighbors/hashing/bucket_key.hpp"
#include "solvers/neighbors/rows.hpp"

namespace quinkit::neighbors {

using Entry = std::uint64_t;

QUINKIT_PORTABLE BucketKey key_of(Entry entry) { return static_cast<BucketKey>(entry >> 32); }

/// The ranks own equal ranges of keys.
QUINKIT_PORTABLE int owner_of(BucketKey key, int ranks) { return static_cast<int>(scaled_to(key, ranks)); }

/// One table's random permutation of the rows.
struct Priorities {
  Word inner;
  Word outer;

  static Priorities of_table(std::uint64_t seed, Index table);
  QUINKIT_PORTABLE Entry entry(BucketKey key, Row row) const {
    return Entry{key} << 32 | mix(mix(row + inner) ^ outer);
  }
  QUINKIT_PORTABLE Row row_of(Entry entry) const {
    return static_cast<Row>(unmix(unmix(static_cast<Word>(entry)) ^ outer) - inner);
  }
};

/// Runs of entries that lie in one array.
struct SortedTables {
  DeviceArray<Entry> entries;
  std::vector<Range> runs;
};

/// Sorts a few tables at a time, and keeps its memory between them.
class TableSorter {
 public:
  /// `keys` has one for each table and each of this rank's rows.
  TableSorter(const SharedRows& data, DeviceArray<BucketKey> keys, Index tables, std::uint64_t seed);

  /// How many tables to ask for at once. Collective.
  Index batch() const;
  /// The buckets that this rank owns, each cut to `reservoir`. Valid until the next call. Collective.
  const SortedTables& sort(Range tables, Index reservoir);

 private:
  void send_to_owners();

  const SharedRows& data_;
  DeviceArray<BucketKey> keys_;
  Index tables_;
  std::uint64_t seed_;
  SortedTables sorted_;
  DeviceArray<Entry> spare_;
  DeviceArray<char> scratch_;
};

/// Sorts each run and cuts its buckets to `reservoir`, which also drops `no_key`.
void sort_runs(SortedTables& tables, Index reservoir, DeviceArray<Entry>& spare, DeviceArray<char>& scratch);

}  // namespace quinkit::neighbors
