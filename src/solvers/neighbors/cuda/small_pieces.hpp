#pragma once

// Small jobs are cut into pieces for one warp.

#include "solvers/neighbors/cuda/pair_queue.hpp"

namespace quinkit::neighbors::dense::cuda {

inline constexpr int small_side = 32;

/// A lane loads 16 bytes of each of four left and four right rows. The order of the columns does not matter to a
/// product, so those serve as the operands as they are.
static __global__ void find_in_small_pieces(Launch launch, Index count) {
#if __CUDA_ARCH__ >= 800
  constexpr int eights = small_side / 8;
  const Index number = thread_in_grid() / warp_size;
  if (number >= count || launch.progress[number] != 0) return;
  const Job piece = launch.pieces[number];
  const Meeting& meeting = launch.meeting;
  const int lane = threadIdx.x % warp_size;
  const Entry left = entry_at(meeting.left, piece.left, lane);
  const Entry right = entry_at(meeting.right, piece.right, lane);
  const uint4* lefts[eights];
  const uint4* rights[eights];
#pragma unroll
  for (int i = 0; i < eights; ++i) {
    const auto start_of = [&](const Side& side, Row row) {
      return static_cast<const uint4*>(side.directions) +
             Index{__shfl_sync(whole_warp, row, 8 * i + lane / 4)} * (launch.width / 8) + lane % 4;
    };
    lefts[i] = start_of(meeting.left, left.row);
    rights[i] = start_of(meeting.right, right.row);
  }
  Dots dots = {};
#pragma unroll 2
  for (int at = 0; at < launch.width / 8; at += 4) {
    uint4 a[eights];
    uint4 b[eights];
#pragma unroll
    for (int i = 0; i < eights; ++i) {
      a[i] = __ldg(lefts[i] + at);
      b[i] = __ldg(rights[i] + at);
    }
#pragma unroll
    for (int i = 0; i < eights; i += 2) {
#pragma unroll
      for (int j = 0; j < eights; ++j) {
        multiply_add(dots, i, 2 * j, {a[i].x, a[i + 1].x, a[i].y, a[i + 1].y}, b[j].x, b[j].y);
        multiply_add(dots, i, 2 * j, {a[i].z, a[i + 1].z, a[i].w, a[i + 1].w}, b[j].z, b[j].w);
      }
    }
  }

  // Bit 8·r + c stands for this lane's r-th left and c-th right row.
  const auto left_of = [&](int bit) { return bit / 8 * 8 + lane / 4; };
  const auto right_of = [&](int bit) { return bit % 8 / 2 * 8 + lane % 4 * 2 + bit % 2; };
  const auto from_lane = [](const Entry& entry, int other) {
    return Entry{__shfl_sync(whole_warp, entry.length, other), __shfl_sync(whole_warp, entry.own, other),
                 __shfl_sync(whole_warp, entry.limit, other), 0};
  };
  Entry others[8];
#pragma unroll
  for (int c = 0; c < 8; ++c) others[c] = from_lane(right, right_of(c));
  unsigned passed = 0;
#pragma unroll
  for (int r = 0; r < eights; ++r) {
    const Entry own = from_lane(left, left_of(8 * r));
#pragma unroll
    for (int c = 0; c < 8; ++c) {
      const float lower = meeting.bound.lower(dots[r][c], {own.length, own.own}, {others[c].length, others[c].own});
      if (lower <= fmaxf(own.limit, others[c].limit) &&
          meeting.allows(piece, piece.left.begin + left_of(8 * r), piece.right.begin + right_of(c)))
        passed |= 1U << (8 * r + c);
    }
  }
  int end = __popc(passed);
  for (int distance = 1; distance < warp_size; distance *= 2) {
    const int below = __shfl_up_sync(whole_warp, end, distance);
    end += lane >= distance ? below : 0;
  }
  const int first = __shfl_sync(whole_warp, lane == warp_size - 1 && end > 0 ? claim(launch, end) : 0, warp_size - 1);
  if (first < 0) return;
  for (Pair* next = launch.finds + first + end; passed != 0; passed &= passed - 1) {
    const int bit = __ffs(passed) - 1;
    (--next)->rows = Edge{meeting.left.members[piece.left.begin + left_of(bit)],
                          meeting.right.members[piece.right.begin + right_of(bit)]};
  }
  if (lane == 0) launch.progress[number] = 1;
#endif
}

}  // namespace quinkit::neighbors::dense::cuda
