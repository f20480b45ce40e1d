#include "solvers/kmeans/cuda/kernels.hpp"
#include "solvers/kmeans/cuda/lane_distance.hpp"

namespace quinkit::kmeans::cuda {
namespace {

template <class T>
__global__ void pair_distances_kernel(LocalRows<T> rows, const T* centres, const Label* labels, Index per_row,
                                      T* distances) {
  const Index row = thread_in_grid() / distance_lanes;
  if (row >= rows.rows) return;
  for (Index pair = 0; pair < per_row; ++pair) {
    const T* centre = centres + (labels != nullptr ? labels[row] : pair) * rows.columns;
    const T distance = squared_distance_in_lanes(rows.values + row * rows.columns, centre, rows.columns);
    if (threadIdx.x % distance_lanes == 0) distances[row * per_row + pair] = distance;
  }
}

}  // namespace

template <class T>
void pair_distances(LocalRows<T> rows, const T* centres, const Label* labels, Index per_row, T* distances) {
  launch(pair_distances_kernel<T>, {divide_up(rows.rows * distance_lanes, Grid().threads)}, rows, centres, labels,
         per_row, distances);
}

template void pair_distances(LocalRows<float>, const float*, const Label*, Index, float*);
template void pair_distances(LocalRows<double>, const double*, const Label*, Index, double*);

}  // namespace quinkit::kmeans::cuda
