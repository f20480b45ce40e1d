#pragma once

// Hopper's instructions: bulk copies that signal a barrier, and products that four warps take from shared memory.

#include "solvers/kmeans/cuda/tile_product.hpp"

namespace quinkit::kmeans::cuda {

inline constexpr int warpgroup_threads = 4 * warp_size;
inline constexpr int warpgroup_rows = 64;

/// A thread's part of a warpgroup's tile: for each 8 centroids, 2 rows that are 8 apart by 2 neighbouring centroids.
using WarpgroupDots = float[tile_centroids / 8][2][2];

__device__ inline unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

/// In shared memory. A phase ends when enough threads have arrived, and all bytes that they announced.
class Barrier {
 public:
  __device__ void expect_threads(int count) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(count) : "memory");
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  }
  __device__ void arrive() {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(this)) : "memory");
  }
  __device__ void arrive_with_bytes(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(this)), "r"(bytes)
                 : "memory");
  }
  __device__ void copy(void* to, const void* from, int bytes) {
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
                     shared_address(to)),
                 "l"(from), "r"(bytes), "r"(shared_address(this))
                 : "memory");
  }
  /// Phase -1 has always ended.
  __device__ void wait_for(unsigned phase) {
    for (unsigned has_ended = 0; has_ended == 0;) {
      asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                   : "=r"(has_ended)
                   : "r"(shared_address(this)), "r"(phase % 2)
                   : "memory");
    }
  }

 private:
  std::uint64_t state_;
};

/// Describes vectors in the layout of `half_at`: groups of eight that are 1024 bytes apart, swizzled over 128 bytes.
__device__ inline std::uint64_t operand_at(const __half* vectors, int column) {
  return std::uint64_t{1} << 62 | std::uint64_t{1024 / 16} << 32 |
         (shared_address(vectors) / 16 % (1 << 14) + column / 8 + (1 << 16));
}

#define QUINKIT_DOTS_OF_8(i) "+f"(dots[i][0][0]), "+f"(dots[i][0][1]), "+f"(dots[i][1][0]), "+f"(dots[i][1][1])
#define QUINKIT_DOTS_OF_32(i) \
  QUINKIT_DOTS_OF_8(i), QUINKIT_DOTS_OF_8(i + 1), QUINKIT_DOTS_OF_8(i + 2), QUINKIT_DOTS_OF_8(i + 3)
#define QUINKIT_DOTS                                                                                                   \
  QUINKIT_DOTS_OF_32(0), QUINKIT_DOTS_OF_32(4), QUINKIT_DOTS_OF_32(8), QUINKIT_DOTS_OF_32(12), QUINKIT_DOTS_OF_32(16), \
      QUINKIT_DOTS_OF_32(20), QUINKIT_DOTS_OF_32(24), QUINKIT_DOTS_OF_32(28)

/// Starts the products over a stage's columns, which replace the dots unless it `adds`.
__device__ inline void start_products(WarpgroupDots& dots, const __half* rows, const __half* centroids, bool adds) {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
  for (int column = 0; column < tile_depth; column += 16) {
    asm volatile(
        "{ .reg .pred p; setp.ne.b32 p, %130, 0; wgmma.mma_async.sync.aligned.m64n256k16.f32.f16.f16 {"
        "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
        "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "
        "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "
        "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, "
        "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, "
        "%80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, "
        "%96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, "
        "%112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
        "}, %128, %129, p, 1, 1, 0, 0; }"
        : QUINKIT_DOTS
        : "l"(operand_at(rows, column)), "l"(operand_at(centroids, column)), "r"(adds || column > 0 ? 1 : 0));
  }
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

__device__ inline void wait_for_earlier_products() { asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory"); }

__device__ inline void wait_for_all_products(WarpgroupDots& dots) {
  asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  asm volatile("" : QUINKIT_DOTS::"memory");  // apart from the wait, since operands are read before their statement
}

#undef QUINKIT_DOTS
#undef QUINKIT_DOTS_OF_32
#undef QUINKIT_DOTS_OF_8

}  // namespace quinkit::kmeans::cuda
