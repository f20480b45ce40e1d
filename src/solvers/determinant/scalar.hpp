#pragma once

// The four number types, behind one set of operations.

#include <cmath>

#include "core/array.hpp"
#include "solvers/determinant/complex.hpp"

namespace quinkit::determinant {

using Complex = ComplexOf<double>;

template <class T>
inline constexpr bool is_complex = !std::is_floating_point_v<T>;

/// Calls `work` with a zero of the C++ type of `element`.
template <class Work>
decltype(auto) with_scalar(Element element, Work&& work) {
  if (element.kind != Element::Kind::complex) return with_real(element, work);
  if (element.bytes == 8) return work(ComplexOf<float>());
  return work(Complex());
}

#define QUINKIT_FOR_EACH_SCALAR(DO) DO(float) DO(double) DO(ComplexOf<float>) DO(ComplexOf<double>)

/// What pivots are chosen by; as in LAPACK, |re| + |im| for a complex number.
template <class T>
QUINKIT_PORTABLE auto pivot_size(T value) {
  if constexpr (is_complex<T>) {
    return std::abs(value.real()) + std::abs(value.imag());
  } else {
    return std::abs(value);
  }
}

template <class T>
using RealOf = decltype(pivot_size(T()));

template <class T>
QUINKIT_PORTABLE Complex widened(T value) {
  if constexpr (is_complex<T>) {
    return {value.real(), value.imag()};
  } else {
    return {value, 0};
  }
}

template <class T>
QUINKIT_PORTABLE T conjugate(T value) {
  if constexpr (is_complex<T>) {
    return {value.real(), -value.imag()};
  } else {
    return value;
  }
}

/// value - a·b
template <class T>
QUINKIT_PORTABLE T minus_product(T value, T a, T b) {
  if constexpr (is_complex<T>) {
    return {std::fma(a.imag(), b.imag(), std::fma(-a.real(), b.real(), value.real())),
            std::fma(-a.imag(), b.real(), std::fma(-a.real(), b.imag(), value.imag()))};
  } else {
    return std::fma(-a, b, value);
  }
}

/// A true division, since the reciprocal of a tiny pivot overflows. A zero pivot, whose column is all zeros, gives 0.
template <class T>
QUINKIT_PORTABLE T over_pivot(T value, T pivot) {
  if constexpr (is_complex<T>) {
    const auto size = pivot_size(pivot) == 0 ? 1 : pivot_size(pivot);
    const T top(value.real() / size, value.imag() / size);
    const T bottom(pivot.real() / size, pivot.imag() / size);
    const auto squared = pivot_size(pivot) == 0 ? 1 : bottom.real() * bottom.real() + bottom.imag() * bottom.imag();
    return {(top.real() * bottom.real() + top.imag() * bottom.imag()) / squared,
            (top.imag() * bottom.real() - top.real() * bottom.imag()) / squared};
  } else {
    return value / (pivot == 0 ? 1 : pivot);
  }
}

/// Whether a and b mirror each other to well within rounding, given the diagonal entries of their row and column.
template <class T>
QUINKIT_PORTABLE bool mirrors(T a, T b, double diagonal, double other_diagonal) {
  constexpr double tolerance = sizeof(RealOf<T>) == 4 ? 1e-4 : 1e-10;
  const double scale = std::sqrt(diagonal) * std::sqrt(other_diagonal) + pivot_size(a);
  return pivot_size(a - conjugate(b)) <= tolerance * scale;
}

}  // namespace quinkit::determinant
