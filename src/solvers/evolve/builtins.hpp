#pragma once

// The standard test functions, for a warp of lanes.

#include "solvers/evolve/loops.hpp"
#include "solvers/evolve/objective.hpp"

namespace quinkit::evolve {

/// sin(πx) by its series, which vectorises where the library's function would not.
KOKKOS_INLINE_FUNCTION double sin_pi(double x) {
  const double reduced = x - 2 * std::rint(x / 2);
  const double folded = std::abs(reduced) > 0.5 ? std::copysign(1.0, reduced) - reduced : reduced;
  const double angle = folded * 3.141592653589793;
  const double square = -angle * angle;
  double sum = 1 / 51090942171709440000.0;
  sum = std::fma(sum, square, 1 / 121645100408832000.0);
  sum = std::fma(sum, square, 1 / 355687428096000.0);
  sum = std::fma(sum, square, 1 / 1307674368000.0);
  sum = std::fma(sum, square, 1 / 6227020800.0);
  sum = std::fma(sum, square, 1 / 39916800.0);
  sum = std::fma(sum, square, 1 / 362880.0);
  sum = std::fma(sum, square, 1 / 5040.0);
  sum = std::fma(sum, square, 1 / 120.0);
  sum = std::fma(sum, square, 1 / 6.0);
  return std::fma(sum * square, angle, angle);
}

/// Combines `term(j)` for j below `count`, in an order that depends on nothing else.
template <class Term, class Combine>
KOKKOS_FORCEINLINE_FUNCTION double fold(Warp warp, int count, double neutral, const Term& term,
                                        const Combine& combine) {
  constexpr int chains = is_host<Device> ? 8 : 1;
  double sums[chains];
  for (double& sum : sums) sum = neutral;
  int first = warp.lane;
  for (; first + chains <= count; first += chains * Warp::size) {
#ifndef __CUDA_ARCH__
#pragma omp simd
#endif
    for (int chain = 0; chain < chains; ++chain) sums[chain] = combine(sums[chain], term(first + chain));
  }
  for (int half = chains / 2; half > 0; half /= 2) {
    for (int chain = 0; chain < half; ++chain) sums[chain] = combine(sums[chain], sums[chain + half]);
  }
  for (; first < count; ++first) sums[0] = combine(sums[0], term(first));
  for (int half = Warp::size / 2; half > 0; half /= 2) sums[0] = combine(sums[0], warp.across(sums[0], half));
  return sums[0];
}

/// In the order of a GPU's warp, so that the bits do not depend on which kernel evaluates a candidate.
template <class Term, class Combine>
KOKKOS_FORCEINLINE_FUNCTION double fold(OneLane /*lane*/, int count, double neutral, const Term& term,
                                        const Combine& combine) {
  double sums[OneLane::most_genes];
  for (int j = 0; j < OneLane::most_genes; ++j) sums[j] = j < count ? combine(neutral, term(j)) : neutral;
  for (int half = OneLane::most_genes / 2; half > 0; half /= 2) {
    for (int j = 0; j < half; ++j) sums[j] = combine(sums[j], sums[j + half]);
  }
  return sums[0];
}

template <class Lanes>
KOKKOS_INLINE_FUNCTION double builtin_value(Builtin function, Lanes warp, const double* x, int count) {
  constexpr double pi = 3.141592653589793;
  const auto plus = [](double a, double b) { return a + b; };
  const auto square = [&](int j) { return x[j] * x[j]; };
  const auto ripple = [&](int j) {  // 1 - cos(2πx), without its cancellation near the optimum
    const double sine = sin_pi(x[j]);
    return 2 * sine * sine;
  };
  switch (function) {
    case Builtin::rastrigin:
      return fold(warp, count, 0, [&](int j) { return square(j) + 10 * ripple(j); }, plus);
    case Builtin::rosenbrock:
      return fold(
          warp, count - 1, 0,
          [&](int j) { return 100 * (x[j + 1] - square(j)) * (x[j + 1] - square(j)) + (1 - x[j]) * (1 - x[j]); }, plus);
    case Builtin::ackley:
      return -20 * std::expm1(-0.2 * std::sqrt(fold(warp, count, 0, square, plus) / count)) -
             2.718281828459045 * std::expm1(-fold(warp, count, 0, ripple, plus) / count);
    case Builtin::griewank: {
      const auto cosine = [&](int j) { return sin_pi(0.5 - x[j] / (pi * std::sqrt(j + 1.0))); };
      return fold(warp, count, 0, square, plus) / 4000 +
             (1 - fold(warp, count, 1, cosine, [](double a, double b) { return a * b; }));
    }
    case Builtin::schwefel:
      return fold(
          warp, count, 0, [&](int j) { return 418.9828872724338 - x[j] * sin_pi(std::sqrt(std::abs(x[j])) / pi); },
          plus);
    default:
      return fold(warp, count, 0, square, plus);
  }
}

}  // namespace quinkit::evolve
