#pragma once

// A block takes a piece: one tile of left rows against a run of right ones. The products never leave the registers. A
// block that finds the queue full notes how far it came, and is launched again.

#include "solvers/neighbors/cuda/pair_queue.hpp"

namespace quinkit::neighbors::dense::cuda {

inline constexpr int tile_pairs = tile_rows * tile_partners;

/// A block's shared memory: `Stages` pipeline stages, and the entries of up to `CachedRightRows` right rows. With 0 of
/// those, the entries are read from global memory, and two stages fit in the 99 KB of compute capability 8.6 and 8.9.
template <int Stages, int CachedRightRows>
struct Staged {
  static constexpr int stage_count = Stages;
  static constexpr bool caches_right_rows = CachedRightRows > 0;
  static constexpr int max_right_rows = caches_right_rows ? CachedRightRows : 2048;

  unsigned char stages[Stages * stage_bytes];
  Entry left[tile_rows];
  Entry right[caches_right_rows ? CachedRightRows : 1];
  int finds;
  /// Where they go in the queue, or -1.
  int first_find;

  /// The entry of the right row at `index` within `piece`.
  __device__ Entry get_right_entry(const Launch& launch, const Job& piece, int index) const {
    if constexpr (caches_right_rows) {
      return right[index];
    } else {
      return entry_at(launch.meeting.right, piece.right, index);
    }
  }
};

#if __CUDA_ARCH__ >= 800
__device__ inline void stage_entries(const Side& side, Range places, int count, Entry* entries) {
  for (int at = threadIdx.x; at < count; at += tile_threads) entries[at] = entry_at(side, places, at);
}

/// Calls `use(dots, tile)` for the piece's tiles from `first_tile` on, while it returns true.
template <class Shared, class Use>
__device__ void multiply_piece(const Launch& launch, const Job& piece, int first_tile, Shared& staged, const Use& use) {
  const auto tile_count = static_cast<int>(divide_up(piece.right.size(), tile_partners));
  stage_entries(launch.meeting.left, piece.left, tile_rows, staged.left);
  if constexpr (Shared::caches_right_rows)
    stage_entries(launch.meeting.right, piece.right, tile_count * tile_partners, staged.right);
  if (threadIdx.x == 0) staged.finds = 0;
  __syncthreads();

  const auto copy_sides = [&](unsigned to, int tile, int column) {
    const auto copy = [&](const Side& side, const auto& get_row, int count, int first_place) {
      const __half* const first = static_cast<const __half*>(side.directions) + column + my_piece() * 8;
#pragma unroll
      for (int i = 0; i < count; i += vectors_at_once)
        copy_async(to + (first_place + i) * 128, first + Index{get_row(my_vector() + i)} * launch.width);
    };
    const auto get_left_row = [&](int index) { return staged.left[index].row; };
    const auto get_right_row = [&](int index) {
      return staged.get_right_entry(launch, piece, tile * tile_partners + index).row;
    };
    copy(launch.meeting.left, get_left_row, tile_rows, 0);
    copy(launch.meeting.right, get_right_row, tile_partners, tile_rows);
  };
  multiply_tiles<Shared::stage_count>(staged.stages, first_tile, tile_count, launch.width, copy_sides, use);
}

/// Calls `use(thread row, thread partner, lower bound, left, right)` for this thread's part of a tile.
template <class Shared, class Use>
__device__ void for_each_bound(const Dots& dots, const Launch& launch, const Job& piece, int tile, const Shared& staged,
                               const Use& use) {
  const Bound bound = launch.meeting.bound;
  Entry mine[thread_rows];
#pragma unroll
  for (int r = 0; r < thread_rows; ++r) mine[r] = staged.left[row_in_tile(r)];
#pragma unroll
  for (int c = 0; c < thread_partners; ++c) {
    const Entry other = staged.get_right_entry(launch, piece, tile * tile_partners + partner_in_tile(my_sharer(), c));
    const float factor = other.length * bound.dot_factor;
    const float error = other.length * bound.twice_error;
#pragma unroll
    for (int r = 0; r < thread_rows; ++r)
      use(r, c, fmaf(-mine[r].length, fmaf(dots[r][c], factor, error), other.own) + mine[r].own, mine[r], other);
  }
}

/// All threads call it, with a bit for each pair that has passed. Returns whether the queue had room.
template <class Shared>
__device__ bool enqueue(const Launch& launch, const Job& piece, int tile, unsigned (&passed)[thread_rows],
                        Shared& staged) {
  const auto slot_of = [&](unsigned bits) {
    return tile * tile_partners + partner_in_tile(my_sharer(), __ffs(bits) - 1);
  };
  int count = 0;
#pragma unroll
  for (int r = 0; r < thread_rows; ++r) {
    for (unsigned bits = passed[r]; bits != 0; bits &= bits - 1) {
      if (!launch.meeting.allows(piece, piece.left.begin + row_in_tile(r), piece.right.begin + slot_of(bits)))
        passed[r] ^= bits & -bits;
    }
    count += __popc(passed[r]);
  }
  const int offset = count > 0 ? atomicAdd(&staged.finds, count) : 0;
  if (__syncthreads_or(count) == 0) return true;
  if (threadIdx.x == 0) {
    staged.first_find = claim(launch, staged.finds);
    staged.finds = 0;
  }
  __syncthreads();
  if (staged.first_find < 0) return false;
  Pair* next = launch.finds + staged.first_find + offset;
#pragma unroll
  for (int r = 0; r < thread_rows; ++r) {
    for (unsigned bits = passed[r]; bits != 0; bits &= bits - 1)
      (next++)->rows = Edge{staged.left[row_in_tile(r)].row, staged.get_right_entry(launch, piece, slot_of(bits)).row};
  }
  return true;
}

/// A limit that holds `wanted` of a warp's values. Floats that are not negative order as their bits do.
template <int Count>
__device__ unsigned bits_holding(const unsigned (&values)[Count], int wanted) {
  constexpr int last_bit = 11;
  unsigned too_low = 0;
  for (int bit = 30; bit >= last_bit; --bit) {
    int within = 0;
#pragma unroll
    for (const unsigned value : values) within += value < (too_low | 1U << bit) ? 1 : 0;
    if (__reduce_add_sync(whole_warp, within) < wanted) too_low |= 1U << bit;
  }
  return too_low + (1U << last_bit);
}
#endif

template <class Shared>
__global__ void __launch_bounds__(tile_threads, 1) find_pairs(Launch launch) {
#if __CUDA_ARCH__ >= 800
  extern __shared__ __align__(128) unsigned char memory[];
  auto& staged = *reinterpret_cast<Shared*>(memory);
  const Job piece = launch.pieces[blockIdx.x];
  int done = launch.progress[blockIdx.x];
  const bool is_full = *static_cast<volatile unsigned long long*>(&launch.counters->claimed) > launch.capacity;
  if (__syncthreads_or(is_full) != 0 || done * tile_partners >= piece.right.size()) return;
  multiply_piece(launch, piece, done, staged, [&](const Dots& dots, int tile) {
    unsigned passed[thread_rows] = {};
    for_each_bound(dots, launch, piece, tile, staged,
                   [&](int r, int c, float lower, const Entry& left, const Entry& right) {
                     if (lower <= fmaxf(left.limit, right.limit)) passed[r] |= 1U << c;
                   });
    const bool had_room = enqueue(launch, piece, tile, passed, staged);
    done += had_room ? 1 : 0;
    return had_room;
  });
  if (threadIdx.x == 0) launch.progress[blockIdx.x] = done;
#endif
}

/// Keeps the least limit at each place of a tile. Those are of different right rows, so enough of them bound a left
/// row.
template <class Shared>
__global__ void __launch_bounds__(tile_threads, 1) survey_pairs(Launch launch) {
#if __CUDA_ARCH__ >= 800
  extern __shared__ __align__(128) unsigned char memory[];
  auto& staged = *reinterpret_cast<Shared*>(memory);
  const Job piece = launch.pieces[blockIdx.x];
  const Bound bound = launch.meeting.bound;
  float* const least = launch.least + Index{blockIdx.x} * tile_pairs;  // [thread row, thread partner, thread]
  multiply_piece(launch, piece, 0, staged, [&](const Dots& dots, int tile) {
    for_each_bound(dots, launch, piece, tile, staged,
                   [&](int r, int c, float lower, const Entry& left, const Entry& right) {
                     float& kept = least[(r * thread_partners + c) * tile_threads + threadIdx.x];
                     const float limit = fmaxf(bound.limit(lower, {left.length, 0}, {right.length, 0}), 0);
                     if (tile == 0) {
                       kept = fminf(limit, no_limit);
                     } else {
                       atomicMin(reinterpret_cast<int*>(&kept), __float_as_int(limit));  // it need not wait for a load
                     }
                   });
    return true;
  });
  __threadfence();
  __syncthreads();
  const int lane = threadIdx.x % warp_size;
  const int sharer = lane % row_sharers;
  for (int row = threadIdx.x / warp_size; row < piece.left.size(); row += tile_threads / warp_size) {
    const int thread = row / warp_side * 128 + sharer / 4 * warp_size + row % 8 * 4 + sharer % 4;
    unsigned values[thread_partners / 2];
#pragma unroll
    for (int i = 0; i < thread_partners / 2; ++i) {
      const int c = 2 * i + lane / row_sharers;
      values[i] = __float_as_uint(__ldcg(&least[(row % warp_side / 8 * thread_partners + c) * tile_threads + thread]));
    }
    const unsigned limit = bits_holding(values, launch.meeting.survey);
    if (lane == 0)
      atomicMin(reinterpret_cast<int*>(&launch.meeting.left.limits[staged.left[row].row]), static_cast<int>(limit));
  }
#endif
}

}  // namespace quinkit::neighbors::dense::cuda
