#pragma once

#include "solvers/neighbors/pair_list.hpp"

namespace quinkit::neighbors {

/// Gathers the pairs of a query and a row, and which of each are in one. All members are collective.
class MatchList {
 public:
  /// The ranges are this rank's.
  MatchList(const Communicator& comm, Range rows, Range queries, const Options& options);

  /// Their rows are this rank's.
  void add(const std::vector<Pair>& pairs);
  PairList& pairs() { return pairs_; }

  void save(Arrays& state);
  void restore(const SavedState& saved);
  Matches conclude();

 private:
  Array keep_queries();

  Communicator comm_;
  Range my_queries_;
  Array keep_;
  /// For all queries, above 0 if this rank knows of a pair.
  std::vector<Index> is_matched_;
  PairList pairs_;
};

}  // namespace quinkit::neighbors
