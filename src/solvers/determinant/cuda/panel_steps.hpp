#pragma once

// The steps of factoring a panel on the GPU, by Quinkit's own kernel or by cuSOLVER.

#include <cusolverDn.h>

#include <span>

#include "solvers/determinant/cuda/row_elimination.hpp"

namespace quinkit::determinant {

template <class T>
class PanelSteps {
 public:
  explicit PanelSteps(Index columns);
  PanelSteps(const PanelSteps&) = delete;
  PanelSteps& operator=(const PanelSteps&) = delete;
  ~PanelSteps();

  /// Its work goes ahead of that in the main stream.
  cudaStream_t stream() const { return stream_; }

  /// LU of `copy`, which is spoilt, into `panel`. Returns false, and does nothing, if they are too tall.
  bool try_elimination(Block<T> copy, Block<T> panel, std::span<Pivot> pivots);
  void factor_lu(Block<T> panel);
  /// Of the square at the top alone.
  void factor_cholesky(Block<T> panel);
  /// After either of those two. Returns with the stream idle.
  void read_pivots(Method method, Block<T> panel, std::span<Pivot> pivots);

 private:
  cudaStream_t stream_ = nullptr;
  cusolverDnHandle_t handle_ = nullptr;
  cusolverDnParams_t parameters_ = nullptr;
  RowEliminator<T> eliminator_;
  GpuArray<std::int64_t> swaps_;
  GpuArray<int> status_;
  GpuArray<Pivot> pivots_;
  GpuArray<char> workspace_;
  std::vector<char> host_workspace_;
};

}  // namespace quinkit::determinant
