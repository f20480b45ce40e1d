#pragma once

// The pairs of one table's buckets that are worth an exact score, in batches of bounded size.

#include <functional>

#include "solvers/neighbors/duplicates/groups.hpp"
#include "solvers/neighbors/hashing/entries.hpp"

namespace quinkit::neighbors {

/// The buckets of two or more rows that a rank owns in one table, whole and each in its random order.
struct SharedBuckets {
  std::vector<Row> members;
  std::vector<Range> buckets;
};

/// Collective. It may unite groups, and returns false if no more pairs are wanted.
using TakePairs = std::function<bool(const std::vector<Edge>&)>;

inline constexpr Index batch_pairs = 1 << 16;

// All of these are collective.

/// Calls `use` on all ranks with some of the buckets at a time, until that returns false.
void in_batches(const Communicator& comm, const SharedBuckets& shared,
                const std::function<bool(const SharedBuckets&)>& use);

/// Each bucket's first member with those in other groups. That joins most copies of one row in linear time.
void pair_with_leaders(const Communicator& comm, const SharedBuckets& shared, const Groups& groups,
                       const TakePairs& take);

/// The buckets with more than one group, once their leaders have been paired.
struct OpenBuckets {
  /// All ranks' searchable buckets have at most `most_pairs` across their groups; the smaller ones come first.
  static OpenBuckets of(const Communicator& comm, const SharedBuckets& shared, const Groups& groups, double most_pairs);

  SharedBuckets searchable;
  SharedBuckets crowded;
};

/// All pairs from different groups, but for those that have been joined by the time that their turn comes.
void pair_across_groups(const Communicator& comm, SharedBuckets open, const Groups& groups, const TakePairs& take);

/// Each member with the next few, in an order that brings the most alike together. `places` has one for each member.
void pair_with_next(const Communicator& comm, const SharedBuckets& crowded, const std::vector<std::uint64_t>& places,
                    const Groups& groups, const TakePairs& take);

/// Cuts each bucket into its groups, with their rows ascending.
SharedBuckets split_by_group(const SharedBuckets& shared, const Groups& groups);

/// All pairs that met in no earlier table, the lower row first. `keys` has `earlier` of them for each member.
void pair_for_the_first_time(const Communicator& comm, const SharedBuckets& parts, const std::vector<BucketKey>& keys,
                             Index earlier, const TakePairs& take);

}  // namespace quinkit::neighbors
