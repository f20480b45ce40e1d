#include "solvers/determinant/batch.hpp"

#include "solvers/determinant/cuda/row_elimination.hpp"
#include "solvers/determinant/cuda/two_warps.hpp"

namespace quinkit::determinant {
namespace {

/// A block swaps one square of 16 by 16 with its mirror image.
template <class T>
__global__ void transpose_in_place(Batch<T> batch, int squares) {
  const int across = blockIdx.x % squares;
  const int down = blockIdx.x / squares % squares;
  const Index row = down * 16 + threadIdx.x / 64 * 4 + threadIdx.x / 8 % 4;
  const Index column = across * 16 + threadIdx.x / 32 % 2 * 8 + threadIdx.x % 8;
  if (column >= row || row >= batch.order) return;
  const Block<T> a{batch.matrix(blockIdx.x / squares / squares), batch.order, batch.order, batch.order};
  const T value = a(row, column);
  a(row, column) = a(column, row);
  a(column, row) = value;
}

template <class T>
__global__ void tally_pivots(Batch<T> batch, const Pivot* pivots) {
  const Index matrix = thread_in_grid();
  if (matrix >= batch.count) return;
  BatchTally<T> tally;
  for (int step = 0; step < batch.order; ++step) {
    const Pivot pivot = pivots[matrix * batch.order + step];
    if constexpr (is_complex<T>) {
      tally.take(batch, step, pivot.value, pivot.row != step);
    } else {
      tally.take(batch, step, pivot.value.real(), pivot.row != step);
    }
  }
  tally.store(batch, matrix);
}

template <class T>
bool try_in_strips(const Batch<T>& batch) {
  const Index n = batch.order;
  if (n == 0 || batch.count == 0 || !RowEliminator<T>::can_take(n)) return false;
  const auto squares = static_cast<int>(divide_up(n, 16));
  launch(transpose_in_place<T>, {batch.count * squares * squares}, batch, squares);
  const GpuArray<Pivot> pivots(batch.count * n);
  RowEliminator<T> eliminator;
  eliminator.run(main_stream(), RowWork<T>{Block<T>{batch.matrix(0), n, n, n}, batch.count, batch.stride * n * n,
                                           batch.method == Method::lu, pivots.data()});
  launch(tally_pivots<T>, {divide_up(batch.count, warp_size), warp_size}, batch, pivots.data());
  check_cuda(cudaStreamSynchronize(main_stream()));
  return true;
}

}  // namespace

template <class T>
void eliminate(const Batch<T>& batch) {
  if (try_in_registers<T, 2, 2, 4>(batch) || try_in_registers<T, 4, 2, 8>(batch) ||
      try_in_registers<T, 4, 3, 12>(batch) || try_in_registers<T, 8, 2, 16>(batch) ||
      try_in_registers<T, 32, 1, 24>(batch) || try_in_registers<T, 32, 1, 32>(batch) ||
      try_in_two_warps<T, 48>(batch) || try_in_two_warps<T, 64>(batch) || try_in_strips(batch)) {
    return;
  }
  eliminate_portably(batch);
}

#define QUINKIT_INSTANTIATE(T) template void eliminate(const Batch<T>&);
QUINKIT_FOR_EACH_SCALAR(QUINKIT_INSTANTIATE)
#undef QUINKIT_INSTANTIATE

}  // namespace quinkit::determinant
