#pragma once

// Float16 products on the tensor cores: a block multiplies a tile of rows with one of their partners, a stage of
// columns at a time, from shared memory into registers.

#include <cuda_fp16.h>

#include "core/cuda_launch.hpp"

namespace quinkit::tiles {

inline constexpr int tile_rows = 128;
inline constexpr int tile_partners = 256;
/// The columns of one stage of the pipeline; vectors are padded to a multiple of it.
inline constexpr int tile_depth = 64;
inline constexpr int tile_threads = 256;
inline constexpr int stage_bytes = (tile_rows + tile_partners) * tile_depth * sizeof(__half);

/// Each warp has 64 rows by 64 partners of a tile, and each of its threads 8 by 16 of those.
inline constexpr int warp_side = 64;
inline constexpr int thread_rows = 8;
inline constexpr int thread_partners = 16;
/// How many threads share a row.
inline constexpr int row_sharers = tile_partners / thread_partners;

__device__ inline int row_in_tile(int thread_row) {
  return threadIdx.x / 128 * warp_side + thread_row * 8 + threadIdx.x % warp_size / 4;
}

/// Which of a row's sharers this thread is.
__device__ inline int my_sharer() { return threadIdx.x / warp_size % 4 * 4 + threadIdx.x % 4; }

__device__ inline int partner_in_tile(int sharer, int thread_partner) {
  return sharer / 4 * warp_side + thread_partner / 2 * 8 + sharer % 4 * 2 + thread_partner % 2;
}

/// A thread fetches one piece of 16 bytes from each of some vectors, which are `vectors_at_once` apart.
inline constexpr int vectors_at_once = tile_threads / 8;
__device__ inline int my_vector() { return threadIdx.x / 8; }
__device__ inline int my_piece() { return threadIdx.x % 8; }

using Dots = float[thread_rows][thread_partners];

#if __CUDA_ARCH__ >= 800

__device__ inline void copy_async(unsigned to, const void* from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from));
}

__device__ inline void load_fragments(unsigned (&fragments)[4], unsigned from) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(fragments[0]), "=r"(fragments[1]), "=r"(fragments[2]), "=r"(fragments[3])
               : "r"(from));
}

__device__ inline void multiply_add(Dots& dots, int row, int partner, const unsigned (&a)[4], unsigned b0,
                                    unsigned b1) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, "
      "%3};"
      : "+f"(dots[row][partner]), "+f"(dots[row][partner + 1]), "+f"(dots[row + 1][partner]),
        "+f"(dots[row + 1][partner + 1])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

/// Where 16 bytes of a vector lie in a stage.
__device__ inline unsigned place_of(int vector, int piece) { return vector * 128 + ((piece ^ (vector % 8)) * 16); }

/// Adds a stage's products to the dots, and calls `between` once its first operands are on their way.
template <class Between>
__device__ void multiply_stage(Dots& dots, unsigned stage, const Between& between) {
  const int lane = threadIdx.x % warp_size;
  const int row = threadIdx.x / 128 * warp_side + lane % 16;
  const int partner = tile_rows + threadIdx.x / warp_size % 4 * warp_side + lane % 8 + lane / 16 * 8;
  unsigned rows[2][4][4];
  unsigned partners[2][4][4];
  const auto load = [&](int step) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      load_fragments(rows[step % 2][i], stage + place_of(row, 2 * step + lane / 16) + i * 16 * 128);
      load_fragments(partners[step % 2][i], stage + place_of(partner, 2 * step + lane / 8 % 2) + i * 16 * 128);
    }
  };
  load(0);
#pragma unroll
  for (int step = 0; step < tile_depth / 16; ++step) {
    if (step + 1 < tile_depth / 16) load(step + 1);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        const unsigned (&b)[4] = partners[step % 2][j];
        multiply_add(dots, 2 * i, 4 * j, rows[step % 2][i], b[0], b[1]);
        multiply_add(dots, 2 * i, 4 * j + 2, rows[step % 2][i], b[2], b[3]);
      }
    }
    if (step == 0) between();
  }
}

/// Multiplies the tiles from `first_tile` on, and calls `use(dots, tile)` for each while that returns true.
/// `copy(to, tile, column)` starts to fetch this thread's share of a stage, of which its first piece goes `to` there.
template <int Stages, class Copy, class Use>
__device__ void multiply_tiles(const unsigned char* stages, int first_tile, int tiles, int width, const Copy& copy,
                               const Use& use) {
  const auto first_stage = static_cast<unsigned>(__cvta_generic_to_shared(stages));
  int fetched_tiles = first_tile;
  int fetched_columns = 0;
  const auto fetch = [&](int stage) {
    if (fetched_tiles < tiles) {
      copy(first_stage + stage * stage_bytes + place_of(my_vector(), my_piece()), fetched_tiles, fetched_columns);
      fetched_columns += tile_depth;
      if (fetched_columns == width) {
        fetched_columns = 0;
        ++fetched_tiles;
      }
    }
    asm volatile("cp.async.commit_group;");
  };

  for (int stage = 0; stage < Stages - 1; ++stage) fetch(stage);
  int stage = 0;
  for (int tile = first_tile; tile < tiles; ++tile) {
    Dots dots = {};
    for (int column = 0; column < width; column += tile_depth) {
      asm volatile("cp.async.wait_group %0;" ::"n"(Stages - 2));
      __syncthreads();
      multiply_stage(dots, first_stage + stage * stage_bytes, [&] { fetch(stage == 0 ? Stages - 1 : stage - 1); });
      stage = stage == Stages - 1 ? 0 : stage + 1;
    }
    if (!use(dots, tile)) break;
  }
  asm volatile("cp.async.wait_all;");
}

#endif

}  // namespace quinkit::tiles
