#pragma once

// Highway, for the one instruction set that the build targets.

// Without these, a target such as x86-64-v3 would fall back to narrower vectors for want of unrelated instructions.
#define HWY_DISABLE_PCLMUL_AES
#define HWY_COMPILE_ONLY_STATIC
// SVE's vectors have no size, so arrays cannot hold them. NEON serves on those processors.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#include <hwy/highway.h>

#include <cmath>
#include <cstdint>
#include <span>

#include "core/partition.hpp"

namespace quinkit {

namespace hn = hwy::HWY_NAMESPACE;

/// Vectors of a size known when compiling, so that they can be held in arrays.
inline constexpr int vector_bytes = HWY_HAVE_SCALABLE || HWY_MAX_BYTES < 16 ? 16 : HWY_MAX_BYTES;
template <class T>
inline constexpr int lanes = vector_bytes / sizeof(T);
template <class T>
using Tag = hn::FixedTag<T, lanes<T>>;
template <class T>
using Vec = hn::Vec<Tag<T>>;

/// Rounds once, as the defined distance requires, even where the processor has no instruction for it.
template <class D, class V>
HWY_INLINE V fused_multiply_add([[maybe_unused]] D tag, V a, V b, V c) {
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
  return hn::MulAdd(a, b, c);
#else
  hn::TFromD<D> parts[3][hn::MaxLanes(D())];
  hn::StoreU(a, tag, parts[0]);
  hn::StoreU(b, tag, parts[1]);
  hn::StoreU(c, tag, parts[2]);
  for (std::size_t i = 0; i < hn::Lanes(tag); ++i) parts[2][i] = std::fma(parts[0][i], parts[1][i], parts[2][i]);
  return hn::LoadU(tag, parts[2]);
#endif
}

/// Adds to each lane of `sum` the products of the two 16-bit integers that `a` and `b` hold in that lane.
HWY_INLINE Vec<std::int32_t> add_pair_products(Vec<std::int32_t> sum, Vec<std::int32_t> a, Vec<std::int32_t> b) {
#if defined(__AVX512VNNI__) && HWY_MAX_BYTES == 64
  // As assembly, because GCC copies each accumulator around the intrinsic.
  asm("vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
#else
  const Tag<std::int32_t> wide;
  const Tag<std::int16_t> narrow;
  auto other = hn::Zero(wide);
  const auto products =
      hn::ReorderWidenMulAccumulate(wide, hn::BitCast(narrow, a), hn::BitCast(narrow, b), hn::Zero(wide), other);
  return hn::Add(sum, hn::RearrangeToOddPlusEven(products, other));
#endif
}

/// Room for `count` values, which is the calling thread's until its next call.
template <class T>
T* thread_scratch(Index count) {
  thread_local Values<T> memory;
  thread_local Index capacity = 0;
  if (count > capacity) memory = Values<T>(capacity = count);
  return memory.data();
}

}  // namespace quinkit
