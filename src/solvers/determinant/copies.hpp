#pragma once

// Copies between blocks. On the host they are plain loops, so that each thread can make its own.

#include "solvers/determinant/cpu/kernels.hpp"

namespace quinkit::determinant {

/// Each 64 consecutive indices transpose one tile of 8 by 8 values.
template <class T>
struct TransposeKernel {
  Block<T> from;
  Block<T> to;
  Index tiles_per_column;

  KOKKOS_FUNCTION void operator()(Index index) const {
    const Index row = index / 64 % tiles_per_column * 8 + index % 8;
    const Index column = index / 64 / tiles_per_column * 8 + index / 8 % 8;
    if (row < from.rows && column < from.columns) to(column, row) = from(row, column);
  }
};

template <class T>
void transpose(const Device& stream, Block<T> from, Block<T> to) {
  constexpr Index side = 8;
  if constexpr (cpu::has_kernels<T>) {
    if (std::min(from.rows, from.columns) >= 16) return cpu::transpose(from, to);
  }
  if constexpr (is_host<Device>) {
    // The long side is outermost, so that both blocks stream through the cache once.
    const bool tall = from.rows > from.columns;
    const Index length = tall ? from.rows : from.columns;
    for (Index first = 0; first < length; first += 2 * side) {
      const Index end = std::min(length, first + 2 * side);
      for (Index across = 0; across < (tall ? from.columns : from.rows); ++across) {
        if (tall) {
          for (Index along = first; along < end; ++along) to(across, along) = from(along, across);
        } else {
          for (Index along = first; along < end; ++along) to(along, across) = from(across, along);
        }
      }
    }
  } else {
    const Index tiles_down = divide_up(from.rows, side);
    Kokkos::parallel_for("quinkit::determinant::transpose",
                         Loop(stream, 0, tiles_down * divide_up(from.columns, side) * side * side),
                         TransposeKernel<T>{from, to, tiles_down});
  }
}

struct ColumnMove {
  Index from;
  Index to;
};

template <class T>
struct CopyColumnsKernel {
  Block<T> from;
  Block<T> to;
  const ColumnMove* moves;

  KOKKOS_FUNCTION void operator()(Index index) const {
    const Index move_index = index / from.rows;
    const ColumnMove move = moves != nullptr ? moves[move_index] : ColumnMove{move_index, move_index};
    to(index % from.rows, move.to) = from(index % from.rows, move.from);
  }
};

/// Copies whole columns, which are rows of a row-major matrix. Without `moves`, the first `count` keep their places.
template <class T>
void copy_columns(const Device& stream, Block<T> from, Block<T> to, const ColumnMove* moves, Index count) {
  if constexpr (is_host<Device>) {
    for (Index i = 0; i < count; ++i) {
      const ColumnMove move = moves != nullptr ? moves[i] : ColumnMove{i, i};
      std::copy_n(&from(0, move.from), from.rows, &to(0, move.to));
    }
  } else {
    Kokkos::parallel_for("quinkit::determinant::copy_columns", Loop(stream, 0, count * from.rows),
                         CopyColumnsKernel<T>{from, to, moves});
  }
}

}  // namespace quinkit::determinant
