#pragma once

#include "solvers/determinant/scalar.hpp"

namespace quinkit::determinant {

/// Part of a column-major matrix. A row-major matrix is the block of its transpose.
template <class T>
struct Block {
  T* values = nullptr;
  Index rows = 0;
  Index columns = 0;
  Index pitch = 0;

  QUINKIT_PORTABLE T& operator()(Index row, Index column) const { return values[column * pitch + row]; }
  Block part(Range some_rows, Range some_columns) const {
    return {values + some_columns.begin * pitch + some_rows.begin, some_rows.size(), some_columns.size(), pitch};
  }
};

/// Columns that are a multiple of 4 kB apart would all fall into one set of the cache.
inline Index padded_pitch(Index rows) { return rows < 64 ? std::max<Index>(rows, 1) : round_up(rows, 16) | 16; }

}  // namespace quinkit::determinant
