#pragma once

// Sums that do not depend on their order. A value is cut into integer limbs at fixed binary places, the limbs are
// summed as 64-bit integers by atomics and MPI alike, and only the total is rounded.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "core/partition.hpp"

namespace quinkit {

/// A number with about twice a double's digits.
struct DoubleDouble {
  double high = 0;
  double low = 0;

  QUINKIT_PORTABLE void add(double term) {
    const double sum = high + term;
    const double kept = sum - high;
    low += (high - (sum - kept)) + (term - kept);
    high = sum;
  }
  QUINKIT_PORTABLE double rounded() const { return high + low; }
};

/// Accurate enough that the mean of equal values is that value.
QUINKIT_PORTABLE double quotient(DoubleDouble sum, DoubleDouble count) {
  const double first = sum.rounded() / count.rounded();
  const double remainder = std::fma(-first, count.high, sum.high) + (sum.low - first * count.low);
  return first + remainder / count.rounded();
}

/// The power of two that brings `magnitude` to just below 1, as far as a double reaches.
QUINKIT_PORTABLE double scale_below_one(double magnitude) {
  int power = 0;
  std::frexp(magnitude, &power);
  return std::ldexp(1.0, power < -1000 ? 1000 : -power);
}

/// The binary places for sums of up to a given number of terms. Two limbs are as accurate as float64 if the scale comes
/// from that sum's own largest term; a scale from an outlier elsewhere rounds the terms away.
class FixedPoint {
 public:
  explicit FixedPoint(Index terms)
      : bits_(std::min(50, 62 - static_cast<int>(std::bit_width(static_cast<std::uint64_t>(terms))))),
        step_(std::ldexp(1.0, bits_)) {}

  /// The power of two that brings values up to `largest` in magnitude into the first limb.
  double scale_for(double largest) const { return std::ldexp(1.0, std::min(1000, bits_ - exponent(largest))); }

  /// What the last of two limbs counts in, for values of this scale.
  double resolution(double scale) const { return 1 / scale / step_; }

  /// How many limbs hold every digit of values from `smallest` to `largest` that have `digits` binary digits.
  int limbs_for(double smallest, double largest, int digits) const {
    return static_cast<int>(divide_up(exponent(largest) - exponent(smallest) + digits, bits_));
  }

  /// Takes the next limb off `scaled`, which starts as the value times its scale.
  QUINKIT_PORTABLE Index take_limb(double& scaled) const {
    // Adding 1.5·2^52 leaves the nearest integer in the low bits, which vectorises where a cast does not.
    constexpr double shift = 0x1.8p52;
    const double shifted = scaled + shift;
    scaled = (scaled - (shifted - shift)) * step_;
    Index bits = 0;
    std::memcpy(&bits, &shifted, sizeof bits);
    return bits - 0x4338000000000000;
  }

  QUINKIT_PORTABLE void add_two_limbs(double scaled, Index& high, Index& low) const {
    high += take_limb(scaled);
    low += take_limb(scaled);
  }

  /// The sum whose limbs lie `stride` apart.
  QUINKIT_PORTABLE DoubleDouble total(const Index* limbs, int count, Index stride, double scale) const {
    DoubleDouble sum;
    double unit = 1 / scale;
    for (int limb = 0; limb < count; ++limb) {
      const Index low = limbs[limb * stride] & 0xffffffff;  // each half is exact in a double
      sum.add(static_cast<double>(limbs[limb * stride] - low) * unit);
      sum.add(static_cast<double>(low) * unit);
      unit /= step_;
    }
    return sum;
  }

 private:
  static int exponent(double magnitude) {
    int power = 0;
    std::frexp(magnitude, &power);
    return power;
  }

  int bits_;
  double step_;
};

}  // namespace quinkit
