#pragma once

// The hash tables. Each rank owns a range of every table's keys, and stores nothing for a key that no row has.

#include <functional>

#include "solvers/neighbors/hashing/entries.hpp"
#include "solvers/neighbors/hashing/hasher.hpp"

namespace quinkit::neighbors {

struct Bucket {
  const Row* members;
  Index size;
};

/// One rank's part of one table.
struct Table {
  /// Ascending, with one for each member of a bucket.
  const BucketKey* keys;
  const Row* members;
  /// Where the keys of each of `slots` equal ranges start, and last their number.
  const Word* directory;
  Word slots;
  Word ranks;

  /// Multiplying by the number of ranks stretches this rank's range of keys over all words.
  QUINKIT_PORTABLE Word slot_of(BucketKey key) const { return scaled_to(key * ranks, slots); }

  QUINKIT_PORTABLE Bucket find(BucketKey key) const {
    const Word slot = slot_of(key);
    const Word begin = first_from(key, directory[slot], directory[slot + 1]);
    return {members + begin, key == no_key ? 0 : first_from(key + 1, begin, directory[slot + 1]) - begin};
  }

  QUINKIT_PORTABLE Word first_from(BucketKey key, Word low, Word high) const {
    while (low < high) {
      const Word middle = (low + high) / 2;
      if (keys[middle] < key) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }
};

struct Request {
  BucketKey key;
  int table;
};

class Tables {
 public:
  /// `keys` has one for each table and each of this rank's rows. Collective.
  Tables(const SharedRows& data, const DeviceArray<BucketKey>& keys, const Scheme& scheme, const SearchSpec& spec,
         const Pause& pause);

  /// One bucket for each of the block's keys, valid until the next call. Collective.
  const DeviceArray<Bucket>& look_up(KeyBlock block);

  /// On this rank.
  Index bytes() const;
  /// No bucket on any rank has more members.
  Index largest_bucket() const { return largest_bucket_; }

 private:
  void store(const SortedTables& sorted, Index first_table, std::uint64_t seed, std::vector<Table>& tables);
  void find_requested();
  void ask_owners();
  void fetch_members(const std::vector<Index>& starts, const Exchange& asked);

  const Communicator& comm_;
  Kernel kernel_;
  Index largest_bucket_ = 0;
  std::vector<DeviceArray<Word>> storage_;
  DeviceArray<Table> tables_;
  DeviceArray<Request> requests_;
  DeviceArray<Bucket> buckets_;
  DeviceArray<Row> packed_;
  DeviceArray<Row> fetched_;
};

}  // namespace quinkit::neighbors
