#pragma once

#include <functional>

#include "core/random.hpp"
#include "solvers/kmeans/labelling.hpp"
#include "solvers/kmeans/options.hpp"

namespace quinkit::kmeans {

/// What choosing the first centroids needs besides the rows.
struct Seeding {
  const Communicator& comm;
  const Options& options;
  /// No value of a row exceeds it.
  double magnitude = 0;
  RandomStream random;
  /// Called by all ranks between rounds; it may throw to give up.
  Pause between_rounds;
};

/// `options.k` rows, chosen by `options.init`. If there are too few distinct ones, the first is repeated.
/// Overwrites the labelling. Collective.
template <class T>
std::vector<T> choose_centroids(const Seeding& seeding, Labelling<T>& labelling);

}  // namespace quinkit::kmeans
