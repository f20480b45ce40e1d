#pragma once

// Predicts a scheme's recall and cost from a profile, and finds the cheapest that should reach a target.

#include "solvers/neighbors/tuning/costs.hpp"
#include "solvers/neighbors/tuning/profile.hpp"

namespace quinkit::neighbors {

struct Plan {
  Scheme scheme;
  double cost = 0;
};

struct Forecast {
  /// The share of true neighbors that is missed.
  double missed = 1;
  /// Of answering the queries, once the index is built.
  double cost = 0;
};

/// The values of `rerank` that are considered, ascending.
std::vector<Index> rerank_ladder(Index neighbors);

/// One for each `rerank` of the ladder; the scheme's own is not used.
std::vector<Forecast> forecast(const Profile& profile, const Costs& costs, const Scheme& scheme, Index neighbors);

/// `fallback` if no scheme is cheaper.
Plan plan_for_neighbors(const Profile& profile, const Costs& costs, Index neighbors, double may_miss, Plan fallback);

/// Even a pair right at the threshold is missed no more often than `may_miss`.
Plan plan_for_threshold(const Profile& profile, const Costs& costs, double threshold, double may_miss, Plan fallback);

}  // namespace quinkit::neighbors
