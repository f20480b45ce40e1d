#pragma once

// How the threads of one or more blocks agree on a pivot, and hand its row to each other.

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include "core/cuda_launch.hpp"
#include "solvers/determinant/scalar.hpp"

namespace quinkit::determinant {

/// A row's bid to be the pivot. The largest wins, and of equals the first.
struct alignas(16) Bid {
  /// The bits of its size, which order as the size does.
  unsigned high = 0;
  unsigned low = 0;
  /// Where it would be by now, if rows were swapped.
  unsigned position = ~0U;
  unsigned row = 0;

  __device__ static Bid of(double size, int position, int row) {
    return {static_cast<unsigned>(__double2hiint(size)), static_cast<unsigned>(__double2loint(size)),
            static_cast<unsigned>(position), static_cast<unsigned>(row)};
  }

  __device__ bool beats(Bid other) const {
    const std::uint64_t size = std::uint64_t{high} << 32 | low;
    const std::uint64_t other_size = std::uint64_t{other.high} << 32 | other.low;
    return (size > other_size) | ((size == other_size) & (position < other.position));  // without branches
  }

  /// The lane whose bid is the warp's best.
  __device__ int best_lane() const {
    namespace groups = cooperative_groups;
    const auto warp = groups::tiled_partition<warp_size>(groups::this_thread_block());
    bool is_in = true;
    const auto keep_largest = [&](unsigned part) {
      is_in = groups::reduce(warp, is_in ? part : 0, groups::greater<unsigned>()) == part && is_in;
      return __ballot_sync(whole_warp, is_in);
    };
    unsigned left = keep_largest(high);
    if (__popc(left) > 1) {
      keep_largest(low);
      left = keep_largest(~position);
    }
    return __ffs(left) - 1;
  }
};

/// 48 bits with the step that they belong to. One store holds both, so no fence need order them.
using Stamped = unsigned long long;

/// Their rows must be numbered in 16 bits.
inline constexpr int most_electors = 127;

/// One block's part of global memory, zero at the start. No block can be two steps ahead of another, so two sets serve.
template <int RowWords>
struct alignas(128) Mailbox {
  /// Every block leaves its bid with every other, since many that poll one place slow each other down.
  struct alignas(32) Slip {
    Stamped words[2];
  };
  Slip bids[2][most_electors];
  Stamped row[2][RowWords];
};

/// A warp's part in one step's election among blocks. Each lane holds every 32nd word of a row.
template <int RowWords>
class Election {
 public:
  static constexpr int lane_words = RowWords / warp_size;

  __device__ Election(Mailbox<RowWords>* boxes, int block, int blocks, int step)
      : boxes_(boxes), block_(block), blocks_(blocks), turn_(step % 2), stamp_(step + 1) {}

  /// Takes this block's best bid and row, and leaves the winner's.
  __device__ void hold(Bid& bid, unsigned (&words)[lane_words]) const {
    for (int other = lane(); other < blocks_; other += warp_size) {
      asm volatile("st.relaxed.gpu.global.v2.u64 [%0], {%1, %2};" ::"l"(&boxes_[other].bids[turn_][block_]),
                   "l"(stamped(bid.high, bid.position)), "l"(stamped(bid.low, bid.row))
                   : "memory");
    }
#pragma unroll
    for (int i = 0; i < lane_words; ++i) row_word(block_, i) = stamped(words[i], 0);

    int winner = 0;
    const Bid best = best_of_lane(winner);
    const int from = best.best_lane();
    winner = __shfl_sync(whole_warp, winner, from);
    bid.position = __shfl_sync(whole_warp, best.position, from);
    bid.row = __shfl_sync(whole_warp, best.row, from);
    for (bool has_all = winner == block_; !has_all;) {
      has_all = true;
      unsigned unused = 0;
#pragma unroll
      for (int i = 0; i < lane_words; ++i) has_all &= open(row_word(winner, i), words[i], unused);
    }
  }

 private:
  __device__ static int lane() { return threadIdx.x % warp_size; }
  __device__ volatile Stamped& row_word(int block, int i) const {
    return boxes_[block].row[turn_][i * warp_size + lane()];
  }

  __device__ Stamped stamped(unsigned word, unsigned half_word) const {
    return Stamped{stamp_ << 16 | (half_word & 0xffff)} << 32 | word;
  }
  __device__ bool open(Stamped found, unsigned& word, unsigned& half_word) const {
    word = static_cast<unsigned>(found);
    half_word = static_cast<unsigned>(found >> 32) & 0xffff;
    return static_cast<unsigned>(found >> 48) == stamp_;
  }

  /// Waits for the bids of every 32nd block.
  __device__ Bid best_of_lane(int& winner) const {
    constexpr int at_once = 2;
    Bid best;
    for (int first = lane(); first - lane() < blocks_; first += at_once * warp_size) {
      Bid bids[at_once];
      for (bool has_all = false; !has_all; has_all = __all_sync(whole_warp, has_all)) {
        Stamped found[at_once][2];
#pragma unroll
        for (int i = 0; i < at_once; ++i) {
          asm volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];"
                       : "=l"(found[i][0]), "=l"(found[i][1])
                       : "l"(&boxes_[block_].bids[turn_][min(first + i * warp_size, blocks_ - 1)])
                       : "memory");
        }
        has_all = true;
#pragma unroll
        for (int i = 0; i < at_once; ++i)
          has_all &= open(found[i][0], bids[i].high, bids[i].position) & open(found[i][1], bids[i].low, bids[i].row);
      }
#pragma unroll
      for (int i = 0; i < at_once; ++i) {
        if (!bids[i].beats(best)) continue;
        winner = min(first + i * warp_size, blocks_ - 1);
        best = bids[i];
      }
    }
    return best;
  }

  Mailbox<RowWords>* boxes_;
  int block_;
  int blocks_;
  int turn_;
  unsigned stamp_;
};

}  // namespace quinkit::determinant
