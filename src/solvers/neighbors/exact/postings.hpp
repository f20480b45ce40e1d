#pragma once

// An inverted index of one rank's sets, for exact search where few rows share most items.
//
// A few common items would make every row a candidate. But of the rows that hold the same common items and share no
// other with a query, the smallest are the nearest, whatever the query. So only those, the heads, are candidates.

#include <optional>

#include "solvers/neighbors/lists.hpp"

namespace quinkit::neighbors {

class Postings {
 public:
  /// For a search of `queries` rows in all. Nothing, if comparing all pairs costs less.
  static std::optional<Postings> if_worthwhile(const SharedRows& data, Index queries, Index neighbors);

  /// For each query, rows among which its nearest are. Nothing, if they are too many.
  std::optional<HostLists> candidates(const Rows& queries, const std::vector<Row>& selves) const;

 private:
  /// Has a bit for each common item, the highest for the commonest.
  using Mask = std::uint64_t;
  struct Item {
    std::uint64_t feature;
    Range holders;
    Mask bit;
  };
  struct Head {
    Mask mask;
    Row row;
  };

  Postings(const SharedRows& data, double most_candidates);
  /// Returns how many candidates a row then has, on average.
  double choose_common_items(const SharedRows& data, Index neighbors);
  const Item* find(std::uint64_t feature) const;

  /// For one query, on average.
  double most_candidates_;
  /// Ascending by feature.
  std::vector<Item> items_;
  std::vector<Row> holders_;
  std::vector<Head> heads_;
};

}  // namespace quinkit::neighbors
