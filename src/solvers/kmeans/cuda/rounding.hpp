#pragma once

// Rounds rows and centroids to float16 for the filter.

#include "solvers/kmeans/cuda/filter.hpp"

namespace quinkit::kmeans::cuda {

/// One warp rounds one vector.
template <class T>
__device__ Rounding round_vector(const T* values, const T* centre, Index columns, FilterBound<T> bound, int width,
                                 Halves halves, Index vector) {
  const int lane = threadIdx.x % warp_size;
  const auto centred = [&](int column) {
    return column < columns ? bound.centred(values[column], centre[column]) : 0.0F;
  };
  float squares = 0;
  for (int column = lane; column < width; column += warp_size) squares = add_square(squares, centred(column), 0.0F);
  const float length = sqrtf(fmaxf(warp_sum(squares), least_squared_length));
  const float stretch = common_length / length;
  float lost = 0;
  for (int column = lane; column < width; column += warp_size) {
    const float exact = centred(column) * stretch;
    const __half rounded = __float2half_rn(exact);
    *halves.half_at(vector, column) = rounded;
    lost = add_square(lost, exact, __half2float(rounded));
  }
  return {length, safety * sqrtf(warp_sum(lost)) / common_length + 4 * float_rounding};
}

/// Also fills the last tile.
template <class T>
__global__ void round_rows(LocalRows<T> rows, const T* centre, FilterBound<T> bound, int width, Halves halves,
                           Rounding* roundings) {
  const Index row = thread_in_grid() / warp_size;
  const bool used = row < rows.rows;
  const Rounding rounding = round_vector(rows.values + (used ? row : 0) * rows.columns, centre, used ? rows.columns : 0,
                                         bound, width, halves, row);
  if (used && threadIdx.x % warp_size == 0) roundings[row] = rounding;
}

/// Also fills the last tile, with centroids that cannot win.
template <class T>
__global__ void round_centroids(LocalRows<T> centroids, const T* centre, FilterBound<T> bound, int width, Halves halves,
                                CentroidTerms* terms, Counters* counters) {
  const Index slot = thread_in_grid() / warp_size;
  const bool used = slot < centroids.rows;
  const Rounding rounding = round_vector(centroids.values + (used ? slot : 0) * centroids.columns, centre,
                                         used ? centroids.columns : 0, bound, width, halves, slot);
  if (threadIdx.x % warp_size != 0) return;
  terms[slot] = {used ? bound.own_term(rounding.length) : no_score,
                 2 * rounding.length / (common_length * common_length)};
  // Floats that are not negative order as their bits do.
  atomicMax(reinterpret_cast<int*>(&counters->largest_centroid_error), __float_as_int(rounding.error));
}

}  // namespace quinkit::kmeans::cuda
