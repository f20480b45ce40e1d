#pragma once

// Per-action LinUCB on a few features. Each thread keeps several rows in registers, and all read the model from
// shared memory, so that nearly every instruction is a multiply-add. The actions are ranked by upper bounds, which
// spare the exact square root, and the exact score of the first must then beat the bound of the second.

#include "core/cuda_launch.hpp"
#include "solvers/bandit/scoring.hpp"

namespace quinkit::bandit::cuda {

inline constexpr int most_narrow = 20;
inline constexpr int narrow_threads = 128;

/// An action's weights and then its factor, padded to whole packs.
QUINKIT_PORTABLE constexpr int narrow_pitch(int features) {
  return static_cast<int>(round_up(features + triangle(features), 4));
}

/// How many actions are in shared memory at a time.
template <class T>
QUINKIT_PORTABLE constexpr int narrow_actions(int features) {
  return static_cast<int>((24 << 10) / sizeof(T)) / narrow_pitch(features);
}

template <class T>
QUINKIT_PORTABLE constexpr int narrow_rows(int features) {
  return sizeof(T) * features <= 32 ? 8 : sizeof(T) * features <= 48 ? 4 : 2;
}

template <class T>
__global__ void arrange_narrow(Scoring<T> job, T* arranged) {
  const int pitch = narrow_pitch(job.features);
  const Index action = thread_in_grid() / pitch;
  const Index at = thread_in_grid() % pitch - job.features;
  if (action >= job.actions) return;
  const Index size = triangle(job.features);
  arranged[thread_in_grid()] = at < 0      ? job.weights[(action + 1) * job.features + at]
                               : at < size ? job.factors[action * size + at]
                                           : 0;
}

/// The defined means and squared widths of some rows under one action. The squares are added to.
template <class T, int count, int features>
__device__ __forceinline__ void add_moments(const Pack<T>* action, const T (&x)[count][features], T (&means)[count],
                                            T (&squares)[count]) {
  const auto coefficient = [&](int at) {
    const Pack<T> pack = action[at / Pack<T>::size];
    return pack.values[at % Pack<T>::size];
  };
#pragma unroll
  for (int i = 0; i < features; ++i) {
    T sums[count] = {};
#pragma unroll
    for (int j = 0; j <= i; ++j) {
#pragma unroll
      for (int r = 0; r < count; ++r) sums[r] = std::fma(coefficient(features + i * (i + 1) / 2 + j), x[r][j], sums[r]);
    }
#pragma unroll
    for (int r = 0; r < count; ++r) squares[r] = std::fma(sums[r], sums[r], squares[r]);
  }
#pragma unroll
  for (int j = 0; j < features; ++j) {
#pragma unroll
    for (int r = 0; r < count; ++r) means[r] = std::fma(coefficient(j), x[r][j], j == 0 ? 0 : means[r]);
  }
}

/// Sums of squares that start here are never subnormal, which the quick root would take for zero.
template <class T>
inline constexpr T least_square = std::is_same_v<T, float> ? 0x1p-126 : 0;
/// Makes up for what the quick root may fall short of the exact one.
template <class T>
inline constexpr T root_allowance = std::is_same_v<T, float> ? 1 + 0x1p-20 : 1;

__device__ inline double quick_root(double square) { return std::sqrt(square); }
__device__ inline float quick_root(float square) {
  float root = 0;
  asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(root) : "f"(square));
  return root;
}

template <class T, int features>
__device__ __forceinline__ T exact_score(const Pack<T>* action, T alpha, const T (&row)[features]) {
  T means[1];
  T squares[1] = {};
  add_moments(action, reinterpret_cast<const T(&)[1][features]>(row), means, squares);
  return std::fma(alpha, std::sqrt(squares[0]), means[0]);
}

template <class T, int features>
__device__ __forceinline__ void load_row(const Scoring<T>& job, Index row, T (&x)[features]) {
  if (features % Pack<T>::size == 0 && job.columns == features) {
#pragma unroll
    for (int j = 0; j < features; ++j) {
      const Pack<T> pack = reinterpret_cast<const Pack<T>*>(job.contexts + row * features)[j / Pack<T>::size];
      x[j] = pack.values[j % Pack<T>::size];
    }
  } else {
#pragma unroll
    for (int j = 0; j < features; ++j)
      x[j] = j + 1 < features ? job.contexts[row * job.columns + j] : job.feature(row, j);
  }
}

template <class T, int features>
__device__ __noinline__ void select_exactly(const Scoring<T>& job, const Pack<T>* model, Index row) {
  constexpr int packs = narrow_pitch(features) / Pack<T>::size;
  T x[features];
  load_row(job, row, x);
  const Draws draws = job.draws(row);
  Best<T> best;
  for (Action action = 0; action < job.actions; ++action)
    best.consider(exact_score(model + Index{action} * packs, job.alpha, x), action, draws);
  job.store(row, best.action, best.score);
}

template <class T, int features, int count = narrow_rows<T>(features)>
__global__ void __launch_bounds__(narrow_threads)
    select_narrow(const __grid_constant__ Scoring<T> job, const Pack<T>* arranged, Range rows) {
  constexpr int packs = narrow_pitch(features) / Pack<T>::size;
  extern __shared__ __align__(16) char narrow_memory[];
  auto* const staged = reinterpret_cast<Pack<T>*>(narrow_memory);

  const Index first = rows.begin + Index{blockIdx.x} * narrow_threads * count + threadIdx.x;
  T x[count][features];
  T best[count];
  T second[count];
  Action winners[count] = {};
#pragma unroll
  for (int r = 0; r < count; ++r) {
    load_row(job, first + r * narrow_threads < rows.end ? first + r * narrow_threads : rows.begin, x[r]);
    best[r] = second[r] = -INFINITY;
  }

  const T ample_alpha = job.alpha * root_allowance<T> + least_square<T>;
  constexpr Action at_once = narrow_actions<T>(features);
  for (Action from = 0; from < job.actions; from += at_once) {
    const Action end = from + at_once < job.actions ? from + at_once : job.actions;
    if (from > 0) __syncthreads();
    for (int at = threadIdx.x; at < (end - from) * packs; at += narrow_threads)
      staged[at] = arranged[Index{from} * packs + at];
    __syncthreads();
    for (Action action = from; action < end; ++action) {
      T means[count];
      T squares[count];
#pragma unroll
      for (int r = 0; r < count; ++r) squares[r] = least_square<T>;
      add_moments(staged + (action - from) * packs, x, means, squares);
#pragma unroll
      for (int r = 0; r < count; ++r) {
        const T bound = std::fma(ample_alpha, quick_root(squares[r]), means[r]);
        winners[r] = bound > best[r] ? action : winners[r];
        second[r] = std::fmax(second[r], std::fmin(best[r], bound));
        best[r] = std::fmax(best[r], bound);
      }
    }
  }

  const Pack<T>* const model = job.actions <= at_once ? staged : arranged;
  unsigned in_doubt = 0;
#pragma unroll
  for (int r = 0; r < count; ++r) {
    const Index row = first + r * narrow_threads;
    const T score = exact_score(model + Index{winners[r]} * packs, job.alpha, x[r]);
    if (row < rows.end && score > second[r]) job.store(row, winners[r], score);
    if (row < rows.end && !(score > second[r])) in_doubt |= 1U << r;
  }
  for (; in_doubt != 0; in_doubt &= in_doubt - 1)
    select_exactly<T, features>(job, model, first + (__ffs(in_doubt) - 1) * narrow_threads);
}

}  // namespace quinkit::bandit::cuda
