#pragma once

// Finds the queries that a set matches, exactly and on the host. A set that reaches the threshold lacks only so many of
// a query's features, so it has one of any that are one more. Only that many of each query's rarest are indexed.

#include <quinkit/neighbors.hpp>
#include <span>

#include "core/communicator.hpp"
#include "solvers/neighbors/edge.hpp"

namespace quinkit::neighbors {

class QueryIndex {
 public:
  struct Match {
    Index query;
    double score;
  };

  /// From each rank's queries, in rank order. Collective.
  QueryIndex(const Communicator& comm, const std::vector<Index>& sizes, const std::vector<std::uint64_t>& features,
             Metric metric, double threshold);

  Index queries() const { return std::ssize(starts_) - 1; }
  /// Of all that the matches follow from.
  std::uint64_t hash() const;

  /// The set's features may be in any order, and repeat. Any thread may call it.
  std::vector<Match> matches_of(std::span<const std::uint64_t> features) const;

 private:
  struct Posting {
    std::uint64_t key;
    Index query;
  };

  void choose_postings();
  Index fewest_shared(Index size) const;
  std::vector<Index> candidates_of(std::span<const std::uint64_t> features) const;

  Metric metric_;
  double threshold_;
  std::vector<Index> starts_{0};
  std::vector<std::uint64_t> features_;
  /// By key. The high bits of a key choose a bit of the filter, and a run of postings in the directory.
  std::vector<Posting> postings_;
  std::vector<std::uint64_t> filter_;
  std::vector<Index> directory_;
  int filter_shift_ = 0;
  int directory_shift_ = 0;
};

}  // namespace quinkit::neighbors
