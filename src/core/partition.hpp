#pragma once

#include <algorithm>
#include <cstdint>
#include <quinkit/view.hpp>
#include <vector>

#include "core/portable.hpp"

namespace quinkit {

/// The rows from `begin` up to, but without, `end`.
struct Range {
  Index begin = 0;
  Index end = 0;

  QUINKIT_PORTABLE Index size() const { return end - begin; }
  bool contains(Index row) const { return begin <= row && row < end; }
};

inline Range overlap(Range a, Range b) {
  const Index begin = std::max(a.begin, b.begin);
  return {begin, std::max(begin, std::min(a.end, b.end))};
}

/// One of `parts` contiguous shares of `total` rows, whose sizes differ by at most one.
QUINKIT_PORTABLE Range share(Index total, Index parts, Index part) {
  const Index size = total / parts;
  const Index larger = total % parts;
  const Index begin = part * size + (part < larger ? part : larger);
  return {begin, begin + size + (part < larger ? 1 : 0)};
}

/// Which of those shares holds a row.
inline Index share_of_row(Index total, Index parts, Index row) {
  const Index size = total / parts;
  const Index in_larger = total % parts * (size + 1);
  return row < in_larger ? row / (size + 1) : total % parts + (row - in_larger) / size;
}

/// Where each of consecutive runs of these sizes starts, and where the last ends.
template <class Sizes>
std::vector<Index> starts_of(const Sizes& sizes) {
  std::vector<Index> starts(sizes.size() + 1);
  for (std::size_t at = 0; at < sizes.size(); ++at) starts[at + 1] = starts[at] + sizes[at];
  return starts;
}

template <class T>
void sort_without_repeats(std::vector<T>& values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

QUINKIT_PORTABLE Index power_of_two_above(Index count) {
  Index power = 1;
  while (power <= count) power *= 2;
  return power;
}

QUINKIT_PORTABLE constexpr Index divide_up(Index count, Index divisor) { return (count + divisor - 1) / divisor; }
QUINKIT_PORTABLE constexpr Index round_up(Index count, Index multiple) { return divide_up(count, multiple) * multiple; }

}  // namespace quinkit
