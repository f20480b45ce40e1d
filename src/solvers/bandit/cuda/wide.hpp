#pragma once

// Any policy on any number of features. A block holds a tile of rows in shared memory, and its warps share out the
// actions. Features are padded with zeros in front to whole panels; a thread sums a panel's rows for several of its
// own.

#include "solvers/bandit/cuda/narrow.hpp"

namespace quinkit::bandit::cuda {

inline constexpr int panel = 8;
inline constexpr int wide_warps = 8;

template <class T>
inline constexpr int tile_rows = warp_size * Pack<T>::size;

/// A panel is stored by columns, up to and with its corner on the diagonal.
QUINKIT_PORTABLE Index panels_size(Index padded) { return panel * panel * triangle(padded / panel); }

/// All actions' weights, and then all factors.
template <class T>
__global__ void arrange_wide(Scoring<T> job, int padded, T* arranged) {
  const int zeros = padded - job.features;
  Index at = thread_in_grid();
  if (at < Index{job.actions} * padded) {
    arranged[at] = at % padded < zeros ? 0 : job.weights[at / padded * job.features + at % padded - zeros];
    return;
  }
  at -= Index{job.actions} * padded;
  const Index factor = at / panels_size(padded);
  if (factor >= job.factor_count) return;
  at %= panels_size(padded);
  Index first = 0;
  while (panels_size(first + panel) <= at) first += panel;
  const Index i = first + at % panel - zeros;
  const Index j = (at - panels_size(first)) / panel - zeros;
  arranged[thread_in_grid()] = j < 0 || j > i ? 0 : job.factors[factor * triangle(job.features) + triangle(i) + j];
}

template <class T>
__device__ __forceinline__ void load_panel_column(const Pack<T>* from, T (&into)[panel]) {
#pragma unroll
  for (int at = 0; at < panel; at += Pack<T>::size) {
    const Pack<T> pack = from[at / Pack<T>::size];
#pragma unroll
    for (int i = 0; i < Pack<T>::size; ++i) into[at + i] = pack.values[i];
  }
}

/// Brings a factor to a warp a square of a panel at a time, through shared memory, while the next is on its way.
template <class T>
class SquareStream {
 public:
  __device__ SquareStream(const Pack<T>* factor, Pack<T>* staged)
      : next_(reinterpret_cast<const T*>(factor) + threadIdx.x % warp_size), staged_(staged) {
    fetch();
  }

  __device__ __forceinline__ const Pack<T>* take() {
    __syncwarp();
    reinterpret_cast<T*>(staged_)[threadIdx.x % warp_size] = values_[0];
    reinterpret_cast<T*>(staged_)[threadIdx.x % warp_size + warp_size] = values_[1];
    fetch();
    __syncwarp();
    return staged_;
  }

 private:
  __device__ __forceinline__ void fetch() {
    values_[0] = __ldg(next_);
    values_[1] = __ldg(next_ + warp_size);
    next_ += panel * panel;
  }

  const T* next_;
  Pack<T>* staged_;
  T values_[2];
};

/// `x` has a pack of this thread's rows for each feature, a warp apart.
template <class T>
__device__ __forceinline__ Pack<T> widths_of(SquareStream<T> factor, const Pack<T>* x, int padded) {
  constexpr int count = Pack<T>::size;
  Pack<T> squares{};
  for (int first = 0; first < padded; first += panel) {
    T sums[panel][count] = {};
    const auto add_square = [&](int first_column, bool is_corner) {
      const Pack<T>* const square = factor.take();
#pragma unroll
      for (int j = 0; j < panel; ++j) {
        T column[panel];
        load_panel_column(square + j * panel / count, column);
        const Pack<T> values = x[(first_column + j) * warp_size];
#pragma unroll
        for (int i = 0; i < panel; ++i) {
#pragma unroll
          for (int r = 0; r < count; ++r)
            sums[i][r] = is_corner && i < j ? sums[i][r] : std::fma(column[i], values.values[r], sums[i][r]);
        }
      }
    };
#pragma unroll 1
    for (int column = 0; column < first; column += panel) add_square(column, false);
    add_square(first, true);
#pragma unroll
    for (int i = 0; i < panel; ++i) {
#pragma unroll
      for (int r = 0; r < count; ++r) squares.values[r] = std::fma(sums[i][r], sums[i][r], squares.values[r]);
    }
  }
#pragma unroll
  for (int r = 0; r < count; ++r) squares.values[r] = std::sqrt(squares.values[r]);
  return squares;
}

template <class T>
__device__ __forceinline__ Pack<T> means_of(const Pack<T>* weights, const Pack<T>* x, int padded) {
  Pack<T> means{};
  for (int first = 0; first < padded; first += panel) {
    T some[panel];
    load_panel_column(weights + first / Pack<T>::size, some);
#pragma unroll
    for (int j = 0; j < panel; ++j) {
      const Pack<T> values = x[(first + j) * warp_size];
#pragma unroll
      for (int r = 0; r < Pack<T>::size; ++r) means.values[r] = std::fma(some[j], values.values[r], means.values[r]);
    }
  }
  return means;
}

template <class T>
__global__ void __launch_bounds__(wide_warps* warp_size, 2)
    select_wide(Scoring<T> job, const Pack<T>* __restrict__ arranged, int padded, Range rows) {
  constexpr int count = Pack<T>::size;
  constexpr int tile = tile_rows<T>;
  extern __shared__ __align__(16) char wide_memory[];
  __shared__ Pack<T> staged[wide_warps][panel * panel / count];
  __shared__ Draws draws[tile];
  __shared__ T scores[wide_warps][tile];
  __shared__ Action winners[wide_warps][tile];
  const Index first = rows.begin + Index{blockIdx.x} * tile;
  const auto row_at = [&](int place) { return first + place < rows.end ? first + place : rows.begin; };
  for (int at = threadIdx.x; at < padded * tile; at += blockDim.x) {
    const int column = at / tile - (padded - job.features);
    reinterpret_cast<T*>(wide_memory)[at] = column < 0 ? 0 : job.feature(row_at(at % tile), column);
  }
  if (threadIdx.x < tile) draws[threadIdx.x] = job.draws(row_at(threadIdx.x));
  __syncthreads();

  const int warp = threadIdx.x / warp_size;
  const int mine = threadIdx.x % warp_size * count;
  const Pack<T>* const x = reinterpret_cast<Pack<T>*>(wide_memory) + threadIdx.x % warp_size;
  const Pack<T>* const factors = arranged + Index{job.actions} * padded / count;
  Best<T> best[count];
  Pack<T> widths{};
  for (Action action = warp; action < job.actions; action += wide_warps) {
    if (job.factor_count > 1 || (job.factor_count == 1 && action == warp))
      widths = widths_of(
          SquareStream<T>(factors + (job.factor_count > 1 ? action : 0) * panels_size(padded) / count, staged[warp]), x,
          padded);
    const Pack<T> means = means_of(arranged + Index{action} * padded / count, x, padded);
#pragma unroll
    for (int r = 0; r < count; ++r) {
      if (!job.allows(row_at(mine + r), action)) continue;
      best[r].consider(job.score(means.values[r], widths.values[r], draws[mine + r], action), action, draws[mine + r]);
    }
  }
#pragma unroll
  for (int r = 0; r < count; ++r) {
    scores[warp][mine + r] = best[r].score;
    winners[warp][mine + r] = best[r].action;
  }
  __syncthreads();

  if (threadIdx.x >= tile || first + threadIdx.x >= rows.end) return;
  Best<T> all;
  for (int other = 0; other < wide_warps; ++other) {
    if (winners[other][threadIdx.x] >= 0)
      all.consider(scores[other][threadIdx.x], winners[other][threadIdx.x], draws[threadIdx.x]);
  }
  job.store(first + threadIdx.x, all.action, all.score);
}

}  // namespace quinkit::bandit::cuda
