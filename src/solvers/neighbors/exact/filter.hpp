#pragma once

// The fast part of exact search: a block of queries against a run of rows, passing on every pair that may matter.

#include <memory>

#include "solvers/neighbors/lists.hpp"

namespace quinkit::neighbors {

/// What a row must beat to matter to a query. The floats are a little generous, for a first test in vectors.
struct Cutoffs {
  double* floors;
  float* bases;
  /// For sets, the cutoff on shared features rises by this for each feature of the row.
  float* slopes;
};

/// Where a filter puts its finds.
struct MatchSink {
  int queries;
  Cutoffs cutoffs;
  /// Each query's own row, or `no_row`.
  const Row* selves;
  Row first_row;
  /// A list's size counts on past its capacity, which shows that finds were dropped.
  List* lists;
  Match* matches;
  int capacity;
  /// If above 0, only sets that reach it matter, and the finds need no scores.
  double threshold = 0;

  KOKKOS_FUNCTION void add(int query, Index row, double score) const {
    const auto found = static_cast<Row>(first_row + row);
    if (found == selves[query]) return;
    const int place = Kokkos::atomic_fetch_add(&lists[query].size, 1);
    if (place < capacity) matches[lists[query].begin + place] = Match{score, found};
  }

  /// Calls `take(query)` where `passes(query)`. Few do, so the host first asks in vectors whether any does.
  template <class Passes, class Take>
  KOKKOS_FORCEINLINE_FUNCTION void sweep(Warp warp, const Passes& passes, const Take& take) const {
    constexpr int group = 64;
    int first = 0;
    for (; is_host<Device> && first + group <= queries; first += group) {
      std::uint8_t passed[group];
      for (int at = 0; at < group; ++at) passed[at] = passes(first + at) ? 1 : 0;
      std::uint64_t words[group / 8];
      std::memcpy(words, passed, group);
      if ((words[0] | words[1] | words[2] | words[3] | words[4] | words[5] | words[6] | words[7]) == 0) continue;
      for (int word = 0; word < group / 8; ++word) {
        for (int at = 8 * word; words[word] != 0 && at < 8 * word + 8; ++at) {
          if (passed[at] != 0) take(first + at);
        }
      }
    }
    warp.each(queries - first, [&](int at) {
      if (passes(first + at)) take(first + at);
    });
  }
};

class Filter {
 public:
  virtual ~Filter() = default;
  /// Only the scores of sets are exact, and only for a sink without a threshold.
  virtual void run(const Rows& data, Range rows, const MatchSink& sink) = 0;
};

/// By an inverted index of the queries' features.
std::unique_ptr<Filter> make_sparse_filter(const Rows& queries);
/// By matrix products.
std::unique_ptr<Filter> make_dense_filter(const Rows& queries);

/// A feature in at least one of this many queries is added to all their sums at once.
inline constexpr int popular_share = 16;

}  // namespace quinkit::neighbors
