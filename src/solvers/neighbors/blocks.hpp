#pragma once

// How rows are cut into steps, into blocks within a step, and into samples.

#include <functional>
#include <quinkit/solver.hpp>

#include "core/random.hpp"
#include "solvers/neighbors/rows.hpp"

namespace quinkit::neighbors {

/// Some of a rank's queries.
struct QueryBlock {
  const Rows& rows;
  /// Positions among `rows`.
  const std::vector<Row>& which;
  /// If the queries are the data, whose own rows are left out: the number of this rank's first. Or else `no_row`.
  Row first_self = no_row;
};

inline constexpr Index rows_per_step = 1 << 16;
inline constexpr Index rows_per_exact_step = 1 << 13;

inline Index steps_for(Index rows, Index per_step) { return std::min<Index>(divide_up(rows, per_step), 4096); }

/// The positions of this rank's rows in a step. Steps take short runs of rows in turn, so that each has the same rows
/// on any number of ranks, and work for all of them. Rows before `first_row` are in none.
inline std::vector<Row> rows_in_step(Range mine, Index step, Index steps, Index first_row = 0) {
  constexpr Index run = 64;
  std::vector<Row> rows;
  rows.reserve(mine.size() / steps + 2 * run);
  for (Index first = (mine.begin / run / steps * steps + step) * run; first < mine.end; first += steps * run) {
    const Range some = overlap(mine, Range{std::max(first, first_row), first + run});
    for (Index row = some.begin; row < some.end; ++row) rows.push_back(static_cast<Row>(row - mine.begin));
  }
  return rows;
}

inline void for_each_round(const std::vector<Row>& rows, Index rounds,
                           const std::function<void(const std::vector<Row>&)>& work) {
  for (Index round = 0; round < rounds; ++round) {
    const Range some = share(std::ssize(rows), rounds, round);
    work(std::vector<Row>(rows.begin() + some.begin, rows.begin() + some.end));
  }
}

/// One row from each of `count` equal ranges, or all rows if there are no more. Ascending.
inline std::vector<Row> draw_rows(Index rows, Index count, const RandomStream& random) {
  const std::vector<Index> drawn = random.stratified_sample(rows, count);
  return {drawn.begin(), drawn.end()};
}

}  // namespace quinkit::neighbors
