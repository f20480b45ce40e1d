#pragma once

// The smallest matrices, several in each warp.

#include "core/cuda_launch.hpp"
#include "solvers/determinant/batch.hpp"

namespace quinkit::determinant {

/// For shared memory, where no constructor may run.
template <class T>
struct alignas(16) Unset {
  char bytes[sizeof(T)];

  __device__ T& operator*() { return *reinterpret_cast<T*>(bytes); }
};

template <int Group, class T>
__device__ T from_lane(T value, int lane) {
  if constexpr (is_complex<T>) {
    return {__shfl_sync(whole_warp, value.real(), lane, Group), __shfl_sync(whole_warp, value.imag(), lane, Group)};
  } else {
    return __shfl_sync(whole_warp, value, lane, Group);
  }
}

/// A group of lanes holds a matrix of up to `Width` columns in registers, `Rows` rows in each lane. Rows stay where
/// they are: a pivot row merely drops out, and the sign follows from how many waiting rows it passed.
template <class T, int Group, int Rows, int Width>
struct LaneGroup {
  /// Each step waits for the one before, so a fifth block on a multiprocessor is worth a few registers.
  static constexpr int blocks = sizeof(T) * Rows * Width == 256 && Rows > 1 ? 5 : 0;
  static constexpr int threads = sizeof(T) * Width > 256 ? 64 : 128;
  static constexpr int matrices = threads / Group;
  /// A row for each lane of a group; odd, to spread them over the banks.
  using Square = T[Group][Width | 1];

  T rows[Rows][Width];
  int lane = threadIdx.x % Group;

  /// Neighbouring lanes read neighbouring values, and turn them into rows through shared memory.
  __device__ void load(const T* matrix, int n, Square& square) {
    constexpr int across = divide_up(Width, Group);
    T read[Rows * Group][across];
#pragma unroll
    for (int i = 0; i < across; ++i) {
      const T* const column = matrix + min(i * Group + lane, n - 1);  // spare rows and columns repeat the last
#pragma unroll
      for (int row = 0; row < Rows * Group; ++row) read[row][i] = column[min(row, n - 1) * n];
    }
#pragma unroll
    for (int r = 0; r < Rows; ++r) {
#pragma unroll
      for (int row = 0; row < Group; ++row) {
#pragma unroll
        for (int i = 0; i < across; ++i) {
          if (i * Group + lane < Width) square[row][i * Group + lane] = read[r * Group + row][i];
        }
      }
      __syncwarp();
#pragma unroll
      for (int column = 0; column < Width; ++column) rows[r][column] = square[lane][column];
      __syncwarp();
    }
  }

  __device__ bool has(unsigned some_rows, int r) const { return (some_rows >> (r * Group + lane) & 1) != 0; }

  /// Of some rows, those with the largest `word_of(r)`.
  template <class WordOf>
  __device__ unsigned keep_largest(unsigned some_rows, const WordOf& word_of) const {
    unsigned largest = 0;
#pragma unroll
    for (int r = 0; r < Rows; ++r) largest = max(largest, has(some_rows, r) ? word_of(r) : 0);
    largest = warp_max<Group>(largest);
    unsigned equals = 0;
#pragma unroll
    for (int r = 0; r < Rows; ++r) {
      const unsigned votes = __ballot_sync(whole_warp, word_of(r) == largest) >> (threadIdx.x % warp_size - lane);
      equals |= (votes & whole_warp >> (warp_size - Group)) << r * Group;
    }
    return equals & some_rows;
  }

  /// The first of the largest. Sizes order as their bits do, and the high ones nearly always decide.
  __device__ int find_pivot(int step, unsigned waiting) const {
    if constexpr (sizeof(RealOf<T>) == 4) {
      return __ffs(keep_largest(waiting, [&](int r) { return __float_as_uint(pivot_size(rows[r][step])); })) - 1;
    } else {
      const auto bits = [&](int r) {
        if constexpr (is_complex<T>)
          return __double_as_longlong(pivot_size(rows[r][step]));
        else
          return __double_as_longlong(rows[r][step]);
      };
      unsigned best = keep_largest(waiting, [&](int r) { return static_cast<unsigned>(bits(r) >> 32) & 0x7fffffff; });
      if (__any_sync(whole_warp, (best & best - 1) != 0))
        best = keep_largest(best, [&](int r) { return static_cast<unsigned>(bits(r)); });
      return __ffs(best) - 1;
    }
  }

  __device__ T entry(int row, int column) const {
    T mine = rows[0][column];
#pragma unroll
    for (int r = 1; r < Rows; ++r) mine = row >= r * Group ? rows[r][column] : mine;
    return from_lane<Group>(mine, row);
  }

  /// Returns whether the permutation is odd.
  __device__ bool eliminate(int n, bool pivoting, T* pivots) {
    unsigned waiting = whole_warp >> (warp_size - n);
    int passed = 0;
#pragma unroll
    for (int step = 0; step < Width; ++step) {
      if (step >= n) break;
      const int chosen = pivoting ? find_pivot(step, waiting) : step;
      waiting &= ~(1U << chosen);
      passed += __popc(waiting & ((1U << chosen) - 1));
      const T pivot = entry(chosen, step);
      if (lane == 0) pivots[step] = pivot;
      T factors[Rows];
      // Rows that have dropped out divide too; the pivot keeps them off the division's slow path for zeros.
#pragma unroll
      for (int r = 0; r < Rows; ++r) factors[r] = over_pivot(has(waiting, r) ? rows[r][step] : pivot, pivot);
#pragma unroll
      for (int column = step + 1; column < Width; ++column) {
        const T top = entry(chosen, column);
#pragma unroll
        for (int r = 0; r < Rows; ++r) rows[r][column] = minus_product(rows[r][column], factors[r], top);
      }
    }
    return passed % 2 != 0;
  }
};

template <class T, class Lanes>
__global__ void __launch_bounds__(Lanes::threads, Lanes::blocks) eliminate_in_registers(Batch<T> batch) {
  constexpr int group_size = Lanes::threads / Lanes::matrices;
  __shared__ Unset<typename Lanes::Square[Lanes::matrices]> square_memory;
  auto& squares = *square_memory;
  __shared__ bool odd[Lanes::matrices];
  const int n = static_cast<int>(batch.order);
  const int group = threadIdx.x / group_size;
  Lanes lanes;
  lanes.load(batch.matrix(min(thread_in_grid() / group_size, batch.count - 1)), n, squares[group]);
  const bool is_odd = lanes.eliminate(n, batch.method == Method::lu, squares[group][group % group_size]);
  if (lanes.lane == 0) odd[group] = is_odd;
  __syncthreads();

  // The block's first threads finish a matrix each, so that few warps spend time on logarithms.
  const Index matrix = Index{blockIdx.x} * Lanes::matrices + threadIdx.x;
  if (threadIdx.x >= Lanes::matrices || matrix >= batch.count) return;
  BatchTally<T> tally;
  tally.take_all(batch, odd[threadIdx.x],
                 [&](int step) { return squares[threadIdx.x][threadIdx.x % group_size][step]; });
  tally.store(batch, matrix);
}

template <class T, int Group, int Rows, int Width>
bool try_in_registers(const Batch<T>& batch) {
  using Lanes = LaneGroup<T, Group, Rows, Width>;
  if (batch.order > Width || batch.order == 0) return false;
  launch(eliminate_in_registers<T, Lanes>, {divide_up(batch.count, Lanes::matrices), Lanes::threads}, batch);
  return true;
}

}  // namespace quinkit::determinant
