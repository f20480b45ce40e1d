#pragma once

#include "solvers/kmeans/labelling.hpp"

namespace quinkit::kmeans {

/// Rows that every rank has a copy of, and their labels.
template <class T>
struct LabelledRows {
  Points<T> points;
  std::vector<Label> labels;
};

/// Up to `count` rows that have weight and are off their own centroid: the farthest first, and the lowest row first
/// in a tie. Collective.
template <class T>
LabelledRows<T> farthest_rows(const Communicator& comm, Labelling<T>& labelling, Index count);

}  // namespace quinkit::kmeans
