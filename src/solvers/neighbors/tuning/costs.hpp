#pragma once

// What a search costs, as its operations times fixed weights. A weight is about the nanoseconds that one core takes,
// but it is never measured in a run, so that the choice of settings does not depend on the machine.

#include "solvers/neighbors/exact/exact.hpp"
#include "solvers/neighbors/hashing/hasher.hpp"

namespace quinkit::neighbors {

struct Costs {
  Layout layout;
  double rows = 0;
  double queries = 0;
  double row_size = 0;
  /// The queries are the data.
  bool is_graph = false;

  /// Of one exact similarity.
  double pair() const {
    if (layout.is_dense()) return 30 + row_size * layout.value_bytes / 10;
    return 50 + row_size * (layout.feature_bytes / 4.0 + layout.value_bytes / 4.0);
  }

  double exact(Index neighbors, double sharing_cost) const {
    const auto block = static_cast<double>(exact_block_size(row_size, neighbors));
    const double each = layout.is_dense() ? 0.3 + row_size * layout.value_bytes * 0.007
                                          : 0.3 + 20 * row_size / block + 2 * sharing_cost;
    const double finds = 64 + static_cast<double>(neighbors) * std::log2(rows);
    return queries * (rows * each + finds * (layout.is_sets() ? 30 : pair()));
  }

  /// Of one row.
  double hashing(const Scheme& scheme) const {
    const auto hashes = static_cast<double>(scheme.tables * scheme.hashes);
    if (layout.is_sets()) return 1.5 * row_size + hashes * (1.5 + std::min(row_size, hashes / 8) / 40);
    const int width = rotation_width(layout);
    const auto rotations = static_cast<double>(divide_up(scheme.tables, width / scheme.hashes));
    return rotations * (2.0 * width + row_size * (layout.is_dense() ? 0.2 : 2.5));
  }

  double index(const Scheme& scheme) const {
    return rows * (hashing(scheme) + 18 * static_cast<double>(scheme.tables));
  }

  /// From the mean numbers, for one query, of members in its buckets and of candidates that get an exact score.
  double answers(const Scheme& scheme, double members, double reranked) const {
    const double keys = is_graph && scheme.probes == 1 ? 0 : hashing(scheme);
    const auto lookups = static_cast<double>(scheme.tables * scheme.probes);
    return queries * (200 + keys + lookups * (scheme.probes > 1 ? 35 : 22) + 2.5 * members + reranked * (15 + pair()));
  }
};

}  // namespace quinkit::neighbors
