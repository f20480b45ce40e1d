#pragma once

// Finds the rows that share a key, by a sort that never holds more than a few blocks. One pass over the keys sends each
// to the rank that owns it, which stores it in a run. A run is small enough to sort, and only its shared buckets stay.

#include "solvers/neighbors/duplicates/bucket_pairs.hpp"
#include "solvers/neighbors/duplicates/row_keys.hpp"

namespace quinkit::neighbors {

class TableBuckets {
 public:
  /// A row's entry in a table, from its keys in all; one with `no_key` is left out. Any thread may call it.
  using EntryOf = std::function<Entry(Index table, Row position, const BucketKey* keys)>;

  /// `orders` are what the entries were made with, one for each table. A bucket whose rows all come before `first_new`
  /// is left out. Collective.
  TableBuckets(const SharedRows& data, const RowKeys& keys, const std::vector<Priorities>& orders,
               const EntryOf& entry_of, Row first_new, const Pause& pause);

  /// Those that this rank owns.
  SharedBuckets of(Index table) const;

 private:
  std::shared_ptr<ByteStore> store_;
  /// For each table, lists of members. The last of a bucket is marked by its complement.
  std::vector<std::vector<Range>> lists_;
};

}  // namespace quinkit::neighbors
