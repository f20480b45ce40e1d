#pragma once

#include "core/cuda_launch.hpp"
#include "solvers/kmeans/distance.hpp"

namespace quinkit::kmeans::cuda {

/// The half warp that this thread is in, as a mask.
__device__ inline unsigned my_lane_group() { return 0xffffU << (threadIdx.x & distance_lanes); }

/// The defined distance, bit for bit, with a chain in each thread of a half warp. All of them get the result.
template <class T>
__device__ T squared_distance_in_lanes(const T* __restrict__ a, const T* __restrict__ b, Index columns) {
  static_assert(2 * distance_lanes == warp_size);
  const int laned = static_cast<int>(laned_columns(columns));
  T sum = 0;
#pragma unroll 8
  for (int column = threadIdx.x % distance_lanes; column < laned; column += distance_lanes)
    sum = add_square(sum, a[column], b[column]);
  for (int half = distance_lanes / 2; half > 0; half /= 2) sum += __shfl_xor_sync(my_lane_group(), sum, half);
  for (int column = laned; column < columns; ++column) sum = add_square(sum, a[column], b[column]);
  return sum;
}

}  // namespace quinkit::kmeans::cuda
