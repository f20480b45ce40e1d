#pragma once

// Matrices of up to 64 rows.

#include "solvers/determinant/cuda/lane_group.hpp"

namespace quinkit::determinant {

/// Threads read rows far apart, so each load should be as wide as the row's alignment allows.
template <class T, int Width>
__device__ void load_row(const T* from, int n, T (&row)[Width]) {
  constexpr int at_once = Pack<T>::size;
  if (n % at_once == 0) {
#pragma unroll
    for (int first = 0; first < Width; first += at_once) {
      const Pack<T> pack = first < n ? *reinterpret_cast<const Pack<T>*>(from + first) : Pack<T>{};
#pragma unroll
      for (int i = 0; i < at_once; ++i) row[first + i] = pack.values[i];
    }
  } else {
#pragma unroll
    for (int column = 0; column < Width; ++column) row[column] = column < n ? from[column] : T();
  }
}

/// Two warps hold a matrix, a row in each thread. Each warp offers its best row in shared memory, so that one barrier
/// a step serves. A row moves one register to the left at each step, which keeps the loop short without indexing them.
template <class T, int Width>
struct TwoWarps {
  static constexpr int stretch = 16;  // steps between narrowings of the loop

  struct alignas(16) Offer {
    T row[Width];
    RealOf<T> size;
    int thread;
  };
  struct Shared {
    Offer offers[2][2];  // by the step's parity, and by warp
    T pivots[Width];
  };

  T row[Width];
  std::uint64_t waiting;
  int passed = 0;

  template <int Left>
  __device__ void eliminate(Shared& shared, int n, bool pivoting) {
    for (int step = Width - Left; step < min(n, Width - Left + stretch); ++step) {
      const int warp = threadIdx.x / warp_size;
      const auto candidates =
          static_cast<unsigned>((pivoting ? waiting : std::uint64_t{1} << step) >> (warp * warp_size));
      const RealOf<T> size = (candidates >> threadIdx.x % warp_size & 1) != 0 ? pivot_size(row[0]) : -1;
      const RealOf<T> largest = warp_max(size);
      if (threadIdx.x % warp_size == __ffs(__ballot_sync(whole_warp, !(size < largest))) - 1) {
        Offer& mine = shared.offers[step % 2][warp];
#pragma unroll
        for (int column = 0; column < Left; ++column) mine.row[column] = row[column];
        mine.size = size;
        mine.thread = threadIdx.x;
      }
      __syncthreads();
      const Offer& best =
          shared.offers[step % 2][shared.offers[step % 2][1].size > shared.offers[step % 2][0].size ? 1 : 0];
      waiting &= ~(std::uint64_t{1} << best.thread);
      passed += __popcll(waiting & ((std::uint64_t{1} << best.thread) - 1));
      const T pivot = best.row[0];
      if (threadIdx.x == 0) shared.pivots[step] = pivot;
      const T factor = over_pivot((waiting >> threadIdx.x & 1) != 0 ? row[0] : pivot, pivot);
#pragma unroll
      for (int column = 1; column < Left; ++column)
        row[column - 1] = minus_product(row[column], factor, best.row[column]);
    }
    if constexpr (Left > stretch) eliminate<Left - stretch>(shared, n, pivoting);
  }
};

template <class T, int Width>
__global__ void __launch_bounds__(2 * warp_size) eliminate_in_two_warps(Batch<T> batch) {
  __shared__ Unset<typename TwoWarps<T, Width>::Shared> memory;
  auto& shared = *memory;
  const int n = static_cast<int>(batch.order);
  const T* mine = batch.matrix(blockIdx.x) + min(static_cast<int>(threadIdx.x), n - 1) * n;
  TwoWarps<T, Width> matrix;
  matrix.waiting = ~std::uint64_t{0} >> (2 * warp_size - n);
  load_row(mine, n, matrix.row);
  matrix.template eliminate<Width>(shared, n, batch.method == Method::lu);
  if (threadIdx.x != 0) return;
  BatchTally<T> tally;
  tally.take_all(batch, matrix.passed % 2 != 0, [&](int step) { return shared.pivots[step]; });
  tally.store(batch, blockIdx.x);
}

template <class T, int Width>
bool try_in_two_warps(const Batch<T>& batch) {
  if constexpr (sizeof(T) * Width <= 768) {  // a thread has 1020 bytes of registers
    if (batch.order > Width || batch.order == 0) return false;
    launch(eliminate_in_two_warps<T, Width>, {batch.count, 2 * warp_size}, batch);
    return true;
  } else {
    return false;
  }
}

}  // namespace quinkit::determinant
