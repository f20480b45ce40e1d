#pragma once

#include "solvers/determinant/scalar.hpp"

namespace quinkit::determinant {

/// What is reported of one matrix.
struct Answer {
  Complex sign;
  double logabsdet;
  Complex det;
  double pivot_ratio;
};

/// The product of the pivots so far, with its exponent apart so that nothing overflows.
struct PivotProduct {
  Complex sign{1, 0};
  double fraction = 1;
  double exponent = 0;
  double smallest = INFINITY;
  double largest = 0;

  QUINKIT_PORTABLE void negate_if(bool swapped) { sign = swapped ? Complex(-sign.real(), -sign.imag()) : sign; }

  template <class T>
  QUINKIT_PORTABLE void multiply(T pivot) {
    double size = 0;
    if constexpr (is_complex<T>) {
      size = std::hypot(double{pivot.real()}, double{pivot.imag()});
      if (size > 0) sign *= Complex(pivot.real() / size, pivot.imag() / size);
    } else {
      size = std::abs(pivot);
      negate_if(pivot < 0);
    }
    smallest = size < smallest ? size : smallest;
    largest = size > largest ? size : largest;
    fraction = in_range(fraction * in_range(size));
  }

  QUINKIT_PORTABLE static bool is_moderate(double size) { return (size > 0x1p-300) & (size < 0x1p300); }

  /// Like `multiply`, if the size is moderate and this returns true.
  QUINKIT_PORTABLE bool multiply_plainly(double size) {
    smallest = size < smallest ? size : smallest;
    largest = size > largest ? size : largest;
    return is_moderate(fraction *= size);
  }

  /// `shift` undoes a scaling of the determinant by a power of two.
  QUINKIT_PORTABLE Answer answer(double shift = 0) const {
    if (smallest == 0) return {{0, 0}, -INFINITY, {0, 0}, 0};
    const double power = exponent + shift;
    const double length = sign.imag() == 0 ? std::abs(sign.real()) : std::hypot(sign.real(), sign.imag());
    const Complex unit(sign.real() / length, sign.imag() / length);
    Answer result{unit,
                  std::log(fraction),
                  {unit.real() * fraction, unit.imag() * fraction},
                  largest > 0 ? smallest / largest : 1};
    if (power != 0) {
      const int bounded = static_cast<int>(power < -4000 ? -4000 : power > 4000 ? 4000 : power);
      result.det = Complex(std::ldexp(result.det.real(), bounded), std::ldexp(result.det.imag(), bounded));
      const double size = std::ldexp(fraction, bounded);
      // A determinant near 1 would lose digits as the difference of two large logarithms.
      result.logabsdet = is_moderate(size) ? std::log(size) : result.logabsdet + power * 0.6931471805599453;
    }
    return result;
  }

 private:
  QUINKIT_PORTABLE double in_range(double value) {
    if (is_moderate(value)) return value;
    int power = 0;
    value = std::frexp(value, &power);
    exponent += power;
    return value;
  }
};

}  // namespace quinkit::determinant
