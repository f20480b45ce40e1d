#pragma once

#include "core/simd.hpp"

namespace quinkit {

/// Turns a square of values in registers: vector i is given lane i of the vectors at `row(0)`, `row(1)` and so on.
template <class T, class Row>
HWY_INLINE void load_transposed(const Row& row, Vec<T> (&turned)[lanes<T>]) {
  constexpr Tag<T> tag;
  constexpr int half = lanes<T> / 2;
#pragma GCC unroll 16
  for (int i = 0; i < lanes<T>; ++i) turned[i] = hn::LoadU(tag, row(i));
#pragma GCC unroll 4
  for (int round = 1; round < lanes<T>; round *= 2) {
    Vec<T> next[lanes<T>];
#pragma GCC unroll 8
    for (int i = 0; i < half; ++i) {
      next[i] = hn::ConcatEven(tag, turned[2 * i + 1], turned[2 * i]);
      next[half + i] = hn::ConcatOdd(tag, turned[2 * i + 1], turned[2 * i]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < lanes<T>; ++i) turned[i] = next[i];
  }
}

}  // namespace quinkit
