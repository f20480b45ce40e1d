#pragma once

#include "solvers/neighbors/rows.hpp"

namespace quinkit::neighbors {

/// Connected groups of rows. Each rank knows, for its own rows, the lowest row of their group.
class Groups {
 public:
  explicit Groups(const SharedRows& data);

  /// Of any rows. Collective.
  std::vector<Row> labels_of(const std::vector<Row>& rows) const {
    return data_.look_up(rows, [this](Row at) { return labels[at]; });
  }
  /// Takes edges between any rows. Collective.
  void unite(std::vector<Edge> edges);

  std::vector<Row> labels;

 private:
  void shorten_paths();

  const SharedRows& data_;
};

}  // namespace quinkit::neighbors
