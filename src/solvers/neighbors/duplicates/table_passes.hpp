#pragma once

#include <optional>

#include "solvers/neighbors/duplicates/table_buckets.hpp"

namespace quinkit::neighbors {

/// The candidates for near-duplicates, a table at a time. What a pass joins depends only on the groups at its start.
/// All members are collective.
class TablePasses {
 public:
  /// `originals` has for each of this rank's rows the row that it is an exact copy of, or itself; copies are in no
  /// table. The rows before `first_new` have been compared with each other.
  TablePasses(const SharedRows& data, const RowKeys& keys, const Hashing& hashing, const Groups& groups,
              const std::vector<Row>& originals, Row first_new);

  /// Before the others: each row with the lowest that has all its keys.
  void pair_equal_keys(const TakePairs& take, const Pause& pause) const;
  /// Does nothing a second time.
  void sort_tables(const Pause& pause);
  void join_with_leaders(Index table, const TakePairs& take) const;
  void join_the_rest(Index table, const TakePairs& take);
  /// Once the groups are final. Returns false, and does nothing, if the table has more than `most_candidates`.
  bool list_pairs(Index table, double most_candidates, const TakePairs& take) const;

  void free_buckets() { buckets_.reset(); }

 private:
  void join_the_most_alike(Index table, const SharedBuckets& crowded, const TakePairs& take) const;

  const SharedRows& data_;
  const RowKeys& keys_;
  Hashing hashing_;
  const Groups& groups_;
  const std::vector<Row>& originals_;
  Row first_new_;
  std::optional<TableBuckets> buckets_;
  bool has_warned_ = false;
};

}  // namespace quinkit::neighbors
