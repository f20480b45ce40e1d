#pragma once

#include "core/simd.hpp"
#include "solvers/kmeans/distance.hpp"

namespace quinkit::kmeans::cpu {

/// Adds the upper half of the lanes to the lower until one is left.
template <class D>
HWY_INLINE hn::TFromD<D> fold_in_halves(D /*tag*/, hn::Vec<D> sums) {
  if constexpr (hn::MaxLanes(D()) == 1) {
    return hn::GetLane(sums);
  } else {
    const hn::Half<D> half;
    return fold_in_halves(half, hn::Add(hn::LowerHalf(half, sums), hn::UpperHalf(half, sums)));
  }
}

/// The defined distance, bit for bit, with its chains in vector lanes.
template <class T>
HWY_INLINE T squared_distance(const T* a, const T* b, Index columns) {
  constexpr int vectors = distance_lanes / lanes<T>;
  const Tag<T> tag;
  const Index laned = laned_columns(columns);
  T sum = 0;
  if (laned > 0) {
    Vec<T> sums[vectors];
    for (Vec<T>& each : sums) each = hn::Zero(tag);
    for (Index first = 0; first < laned; first += distance_lanes) {
      for (int v = 0; v < vectors; ++v) {
        const Index at = first + v * lanes<T>;
        const auto difference = hn::Sub(hn::LoadU(tag, a + at), hn::LoadU(tag, b + at));
        sums[v] = fused_multiply_add(tag, difference, difference, sums[v]);
      }
    }
    for (int half = vectors / 2; half > 0; half /= 2) {
      for (int v = 0; v < half; ++v) sums[v] = hn::Add(sums[v], sums[v + half]);
    }
    sum = fold_in_halves(tag, sums[0]);
  }
  for (Index column = laned; column < columns; ++column) sum = add_square(sum, a[column], b[column]);
  return sum;
}

}  // namespace quinkit::kmeans::cpu
