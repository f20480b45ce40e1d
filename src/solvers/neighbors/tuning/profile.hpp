#pragma once

// What a sample tells of the data: for some queries, how many rows agree with them in one hash how often.

#include <cmath>

#include "solvers/neighbors/lists.hpp"

namespace quinkit::neighbors {

struct Profile {
  /// Chances of agreement are binned evenly in their log-odds, which resolves both ends.
  static constexpr int bins = 96;
  static double chance_in(int bin) { return 1 / (1 + std::exp((bins / 2.0 - bin) / 7)); }

  /// [queries, bins]: the query's true neighbors; or with a threshold, an estimate of the rows that reach it.
  std::vector<double> wanted;
  /// [queries, bins]: all rows, estimated. With a threshold, only those below it.
  std::vector<double> rows;
  /// For sparse rows, what exact search spends on the features that a pair shares.
  double sharing_cost = 0;

  Index queries() const { return std::ssize(rows) / bins; }
};

/// The chance that rows of this similarity agree in one hash, if vectors are not centred.
double chance_of(Layout layout, double similarity);

/// `nearest` has a list for each of this rank's sampled queries. If no threshold is set, they hold the best `depth`
/// matches; otherwise they are empty. Collective.
Profile make_profile(const SharedRows& data, const SharedRows& queries, const HostLists& nearest, Index depth,
                     const SearchSpec& spec);

}  // namespace quinkit::neighbors
