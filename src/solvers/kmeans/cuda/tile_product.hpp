#pragma once

// The float16 products of a block of rows with all centroids, a tile at a time, which never leave the registers.

#include "core/cuda_tiles.hpp"

namespace quinkit::kmeans::cuda {

using namespace tiles;

inline constexpr int tile_centroids = tile_partners;

/// Vectors in float16, laid out so that a stage's part of them is one piece of memory, as the tensor cores want it.
struct Halves {
  __half* values;
  /// Whole tiles.
  Index vectors;

  /// The exclusive or keeps eight vectors' pieces of 16 bytes in different banks.
  __device__ __half* half_at(Index vector, int column) const {
    return values + (column / tile_depth * vectors + vector) * tile_depth + (column % tile_depth ^ (vector & 7) * 8);
  }
};

#if __CUDA_ARCH__ >= 800
/// Calls `use(dots, tile)` for each tile of centroids. `row_at(i)` numbers the block's i-th row. The block needs
/// Stages·stage_bytes of dynamic shared memory.
template <int Stages, class RowAt, class Use>
__device__ void for_each_tile(Halves all_rows, const RowAt& row_at, Halves all_centroids, int tiles, int width,
                              const Use& use) {
  extern __shared__ __align__(128) unsigned char stages[];
  const __half* rows[tile_rows / vectors_at_once];
#pragma unroll
  for (int i = 0; i < tile_rows / vectors_at_once; ++i)
    rows[i] = all_rows.half_at(row_at(my_vector() + i * vectors_at_once), my_piece() * 8);
  const __half* const first_centroids = all_centroids.half_at(my_vector(), my_piece() * 8);
  const auto copy = [&](unsigned to, int tile, int column) {
#pragma unroll
    for (int i = 0; i < tile_rows / vectors_at_once; ++i)
      copy_async(to + i * vectors_at_once * 128, rows[i] + column * all_rows.vectors);
    const __half* const centroids =
        first_centroids + Index{tile} * (tile_centroids * tile_depth) + column * all_centroids.vectors;
#pragma unroll
    for (int i = 0; i < tile_centroids / vectors_at_once; ++i)
      copy_async(to + (tile_rows + i * vectors_at_once) * 128, centroids + i * vectors_at_once * tile_depth);
  };
  multiply_tiles<Stages>(stages, 0, tiles, width, copy, [&](Dots& dots, int tile) {
    use(dots, tile);
    return true;
  });
}
#else
/// Older GPUs take the portable kernel; this only lets the callers compile.
template <int Stages, class RowAt, class Use>
__device__ void for_each_tile(Halves, const RowAt&, Halves, int, int, const Use&) {
  __trap();
}
#endif

}  // namespace quinkit::kmeans::cuda
