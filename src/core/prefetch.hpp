#pragma once

#include "core/partition.hpp"

namespace quinkit {

/// Starts loading values into the host's second-level cache, for loops that skip from row to row.
template <class T>
inline void prefetch(const T* values, Index count) {
  constexpr Index line = 64 / sizeof(T);
  for (Index at = 0; at < count; at += line) __builtin_prefetch(values + at, 0, 2);
}

}  // namespace quinkit
