#pragma once

// A kernel as a sum of products, and its value for one pair of points or for a vector of pairs.

#include <cmath>
#include <quinkit/determinant.hpp>

#include "core/portable.hpp"

namespace quinkit::determinant {

struct KernelFactor {
  Covariance shape = Covariance::rbf;
  bool ends_product = true;
  double variance = 1;
  /// The rational quadratic's alpha, or for the periodic 2 over the square of its length scale.
  double parameter = 1;
};

struct KernelFormula {
  const KernelFactor* factors;
  Index count;
  /// [count, axes]: 1 over the length scales, or over the period.
  const double* rates;
  Index axes;
  /// Smaller values change nothing, and their products would be subnormal numbers, which are very slow.
  double smallest;
};

/// Coordinates of points, an axis after the other.
struct PointColumns {
  const double* values;
  Index pitch;
};

/// `Math` has the functions for its type `Value`, which is a double or a vector of them.
template <class Math>
QUINKIT_PORTABLE typename Math::Value correlation(const KernelFactor& factor, typename Math::Value squared) {
  using Value = typename Math::Value;
  const Value one = Math::of(1);
  const Value parameter = Math::of(factor.parameter);
  const Value farthest = Math::of(200);
  squared = Math::min(squared, Math::of(1e150));
  Value exponent = squared * Math::of(0.5);
  Value polynomial = one;
  if (factor.shape == Covariance::matern12) {
    exponent = Math::sqrt(squared);
  } else if (factor.shape == Covariance::matern32) {
    exponent = Math::min(Math::sqrt(Math::of(3) * squared), farthest);
    polynomial = one + exponent;
  } else if (factor.shape == Covariance::matern52) {
    exponent = Math::min(Math::sqrt(Math::of(5) * squared), farthest);
    polynomial = one + exponent + exponent * exponent * Math::of(1.0 / 3);
  } else if (factor.shape == Covariance::rational_quadratic) {
    exponent = parameter * Math::log1p(exponent / parameter);
  } else if (factor.shape == Covariance::periodic) {
    const Value turns = Math::sqrt(squared);
    const Value sine = Math::sin(Math::of(3.141592653589793) * (turns - Math::round(turns)));
    exponent = parameter * sine * sine;
  }
  return polynomial * Math::exp(Math::of(0) - Math::min(exponent, farthest));
}

template <class Math>
QUINKIT_PORTABLE typename Math::Value kernel_value(const KernelFormula& formula, const double* point,
                                                   PointColumns others, Index other) {
  using Value = typename Math::Value;
  Value sum = Math::of(0);
  Value product = Math::of(1);
  for (Index at = 0; at < formula.count; ++at) {
    Value squared = Math::of(0);
    for (Index axis = 0; axis < formula.axes; ++axis) {
      const Value difference = (Math::of(point[axis]) - Math::load(others.values + axis * others.pitch + other)) *
                               Math::of(formula.rates[at * formula.axes + axis]);
      squared = Math::add_square(squared, difference);
    }
    const KernelFactor& factor = formula.factors[at];
    product = product * Math::of(factor.variance) * correlation<Math>(factor, squared);
    if (!factor.ends_product) continue;
    sum = sum + product;
    product = Math::of(1);
  }
  return Math::zero_below(sum, Math::of(formula.smallest));
}

namespace cpu {

/// Of `point` with the first `count` others. Both those and `values` have room up to a multiple of 16.
void kernel_row(const KernelFormula& formula, const double* point, PointColumns others, Index count, double* values);

}  // namespace cpu
}  // namespace quinkit::determinant
