#pragma once

// Elimination with partial pivoting in one kernel, for a tall panel or for many matrices at once.

#include "core/gpu_array.hpp"
#include "solvers/determinant/block.hpp"
#include "solvers/determinant/pivot.hpp"

namespace quinkit::determinant {

/// Column-major blocks in the device's memory, which are overwritten.
template <class T>
struct RowWork {
  Block<T> first;
  Index count = 1;
  /// From one block's values to the next's.
  Index stride = 0;
  bool pivoting = true;
  /// Gets one for each column of each block.
  Pivot* pivots = nullptr;
  /// For a single block; gets L and U with the rows swapped, unless it is empty.
  Block<T> factors;
};

template <class T>
class RowEliminator {
 public:
  /// A block's rows must all be in the GPU's registers at once.
  static bool can_take(Index rows);
  void run(cudaStream_t stream, const RowWork<T>& work);

 private:
  GpuArray<char> mailboxes_;
  GpuArray<int> positions_;
};

}  // namespace quinkit::determinant
