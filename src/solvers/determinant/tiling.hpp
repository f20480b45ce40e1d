#pragma once

// A square matrix, with any further rows below it, dealt out in tiles over a grid of ranks. Each rank keeps its tiles
// together as one row-major matrix.

#include "core/array.hpp"
#include "core/communicator.hpp"
#include "solvers/determinant/block.hpp"

namespace quinkit::determinant {

/// The rows, or the columns, that one part of the grid holds: blocks go to the parts in turn.
struct Axis {
  Index block = 1;
  Index parts = 1;
  Index part = 0;

  QUINKIT_PORTABLE int owner(Index global) const { return static_cast<int>(global / block % parts); }
  QUINKIT_PORTABLE bool holds(Index global) const { return owner(global) == part; }
  Axis of_part(Index other) const { return {block, parts, other}; }

  /// How many of its own come before `global`, which is the local position of one that it holds.
  QUINKIT_PORTABLE Index before(Index global) const {
    const Index in_turn = global % (block * parts) - part * block;
    return global / (block * parts) * block + (in_turn < 0 ? 0 : in_turn < block ? in_turn : block);
  }
  QUINKIT_PORTABLE Index global(Index local) const { return (local / block * parts + part) * block + local % block; }
  Range local(Range globals) const { return {before(globals.begin), before(globals.end)}; }
};

struct Tiling {
  Index size = 0;
  /// With the further rows.
  Index height = 0;
  Axis rows;
  Axis columns;

  /// Ranks fill the grid row by row.
  Tiling(Index order, Index block, Index grid_rows, Index ranks, Index rank, Index further_rows = 0)
      : size(order),
        height(order + further_rows),
        rows{block, grid_rows, rank / (ranks / grid_rows)},
        columns{block, ranks / grid_rows, rank % (ranks / grid_rows)} {}

  Index block() const { return rows.block; }
  Index my_rows() const { return rows.before(height); }
  Index my_columns() const { return columns.before(size); }
  Index pitch() const { return padded_pitch(my_columns()); }
  int rank_of(Index row, Index column) const {
    return static_cast<int>(rows.owner(row) * columns.parts + columns.owner(column));
  }
  /// The square's rows or columns in the block that starts at `first`.
  Range span_from(Index first) const { return {first, std::min(size, first + block())}; }
  Range rows_from(Index first) const { return {first, std::min(height, first + block())}; }

  /// Room for this rank's tiles.
  Array allocate(Element element) const { return Array::whole(element, {my_rows(), pitch()}); }
};

/// As near to square as the rank count allows, and never taller than wide, since pivoting works down the columns.
inline Index default_grid_rows(Index ranks) {
  Index rows = 1;
  for (Index divisor = 2; divisor * divisor <= ranks; ++divisor) rows = ranks % divisor == 0 ? divisor : rows;
  return rows;
}

}  // namespace quinkit::determinant
