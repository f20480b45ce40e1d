#pragma once

// Per-action LinUCB on a few features. The rows stay in registers, and no score is stored.

#include "core/prefetch.hpp"
#include "core/simd_transpose.hpp"
#include "solvers/bandit/cpu/leaders.hpp"

namespace quinkit::bandit::cpu {

inline constexpr int most_narrow = vector_bytes == 64 ? 16 : 0;
inline constexpr int narrow_vectors = 2;

/// `rows` fill whole groups of vectors, and a vector may be read from the start of each. Returns whether all are sure.
template <class T, int features>
bool select_narrow(const Scoring<T>& job, Range rows) {
  constexpr Tag<T> tag;
  constexpr int vectors = narrow_vectors;
  const Index columns = job.columns;
  unsigned doubts = 0;
  for (Index first = rows.begin; first < rows.end; first += vectors * lanes<T>) {
    Vec<T> x[round_up(features, lanes<T>)][vectors];
#pragma GCC unroll 2
    for (int v = 0; v < vectors; ++v) {
      const T* const contexts = job.contexts + (first + v * lanes<T>)*columns;
      prefetch(contexts + 4 * lanes<T> * columns, lanes<T> * features);
#pragma GCC unroll 2
      for (int from = 0; from < features; from += lanes<T>) {
        Vec<T> turned[lanes<T>];
        load_transposed<T>([&](int row) { return contexts + row * columns + from; }, turned);
#pragma GCC unroll 16
        for (int j = 0; j < lanes<T>; ++j) x[from + j][v] = turned[j];
      }
      if (columns < features) x[features - 1][v] = hn::Set(tag, 1);
    }

    Leaders<T> leaders[vectors];
    const T* coefficient = job.factors;
    const T* weight = job.weights;
    auto number = hn::Zero(tag);
    for (Action action = 0; action < job.actions; ++action, number = number + hn::Set(tag, 1)) {
      const auto dot = [&](const T*& coefficients, int count, Vec<T>(&sums)[vectors]) __attribute__((always_inline)) {
        for (auto& sum : sums) sum = hn::Zero(tag);
#pragma GCC unroll 16
        for (int j = 0; j < count; ++j) {
          const auto factor = hn::Set(tag, *coefficients++);
          for (int v = 0; v < vectors; ++v) sums[v] = fused_multiply_add(tag, factor, x[j][v], sums[v]);
        }
      };
      Vec<T> squares[vectors];
      Vec<T> sums[vectors];
      for (auto& square : squares) square = hn::Zero(tag);
#pragma GCC unroll 16
      for (int i = 0; i < features; ++i) {
        dot(coefficient, i + 1, sums);
        for (int v = 0; v < vectors; ++v) squares[v] = fused_multiply_add(tag, sums[v], sums[v], squares[v]);
      }
      dot(weight, features, sums);
#pragma GCC unroll 2
      for (int v = 0; v < vectors; ++v)
        leaders[v].consider(fused_multiply_add(tag, hn::Set(tag, job.alpha), hn::Sqrt(squares[v]), sums[v]), number);
    }
#pragma GCC unroll 2
    for (int v = 0; v < vectors; ++v)
      doubts |= leaders[v].store(job, {first + v * lanes<T>, first + (v + 1) * lanes<T>});
  }
  return doubts == 0;
}

/// The kernel for this job, or null.
template <class T, int features = most_narrow>
auto narrow_kernel(const Scoring<T>& job) -> bool (*)(const Scoring<T>&, Range) {
  if constexpr (features == 0) {
    return nullptr;
  } else {
    const bool is_plain = job.policy == Policy::linucb && job.factor_count == job.actions && job.allowed == nullptr &&
                          job.top == 0 && job.columns > 0;
    return is_plain && job.features == features ? select_narrow<T, features> : narrow_kernel<T, features - 1>(job);
  }
}

}  // namespace quinkit::bandit::cpu
