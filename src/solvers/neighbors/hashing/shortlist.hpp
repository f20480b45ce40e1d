#pragma once

// Counts in how many tables each candidate meets a query, and keeps those that meet it most often.

#include "solvers/neighbors/hashing/tables.hpp"
#include "solvers/neighbors/lists.hpp"

namespace quinkit::neighbors {

struct Collisions {
  /// `block.width` for each query.
  const Bucket* buckets;
  KeyBlock block;
  /// Added to a query's position, the row that is left out of its list; or `no_row`.
  Row first_self;
  /// All rows are below it.
  Index rows;
  /// No query's buckets have more members.
  Index most_members;
  /// Each list has capacity for this many, and keeps them in no order. The lowest row wins a tie.
  int keep;
  List* lists;
  Match* matches;

  KOKKOS_FUNCTION Row self_of(Index item) const {
    return first_self == no_row ? no_row : first_self + block.rows[item];
  }
};

/// A candidate's count above its inverted row, so that the best is the largest and none is 0.
using Tally = std::uint64_t;

QUINKIT_PORTABLE Match match_of(Tally tally) {
  return {static_cast<double>(static_cast<int>(tally >> 32)), static_cast<Row>(~static_cast<Word>(tally))};
}

class Shortlister {
 public:
  explicit Shortlister(Kernel kernel) : kernel_(kernel) {}

  /// The scores are the counts.
  void count(const Collisions& collisions);

 private:
  Kernel kernel_;
  WarpLauncher launcher_;
  DeviceArray<char> scratch_;
};

}  // namespace quinkit::neighbors
