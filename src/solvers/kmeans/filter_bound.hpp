#pragma once

// The error bound shared by the kernels that rule centroids out with approximate dot products.
//
// A row x and a centroid c are moved by a common centre and multiplied by `scale`, and their lengths are taken in
// float32. If a kernel's cosine between them is off by at most e, then
//
//     L = (1 - relative)·(|x|² + |c|²) - 2·|x|·|c|·(cosine + e) - floor
//
// is at most the true squared distance and at most the defined one, in scaled units, and L + 2·error() is at least
// both. `relative` covers the rounding of the centring, the lengths, L itself and the defined distance; `floor` covers
// underflow.

#include <algorithm>
#include <cmath>
#include <limits>

#include "solvers/kmeans/distance.hpp"

namespace quinkit::kmeans {

/// Half of float32's last place.
inline constexpr float float_rounding = 0x1p-24F;
/// Shorter vectors count as this long, so that nothing is divided by zero; `floor` covers the difference.
inline constexpr float least_squared_length = 0x1p-60F;
/// Covers the terms of second order that the bounds leave out.
inline constexpr float safety = 1.15F;

template <class T>
struct FilterBound {
  /// No value of a row or centroid exceeds `magnitude`. A kernel that rounds its scores further adds `extra_relative`.
  FilterBound(Index columns, double magnitude, float extra_relative = 0) {
    const auto d = static_cast<double>(columns);
    int longest = 0;
    std::frexp(2 * magnitude * std::sqrt(d), &longest);
    constexpr int limit = std::is_same_v<T, float> ? 120 : 500;
    scale = static_cast<T>(std::ldexp(1.0, std::clamp(50 - longest, -limit, limit)));
    const double length_error = (d / 4 + 32) * float_rounding;
    const double distance_error = (d / distance_lanes + 24) * std::numeric_limits<T>::epsilon() / 2;
    relative = static_cast<float>(safety * (length_error + 2 * distance_error)) + 32 * float_rounding + extra_relative;
    const double underflow = d * std::numeric_limits<T>::denorm_min() * scale * scale;
    floor = 16 * least_squared_length + static_cast<float>(safety * underflow);
  }

  QUINKIT_PORTABLE float centred(T value, T centre) const { return static_cast<float>((value - centre) * scale); }

  /// A defined squared distance in scaled units.
  QUINKIT_PORTABLE float scaled(T squared) const { return static_cast<float>(squared * scale * scale); }

  /// A vector's own part of L.
  QUINKIT_PORTABLE float own_term(float length) const { return (1 - relative) * length * length; }

  QUINKIT_PORTABLE float error(float row_length, float centroid_length, float cosine_error) const {
    return relative * (row_length * row_length + centroid_length * centroid_length) +
           2 * row_length * centroid_length * cosine_error + floor;
  }

  T scale;
  float relative;
  float floor;
};

}  // namespace quinkit::kmeans
