#pragma once

#include <compare>
#include <cstdint>

namespace quinkit::neighbors {

using Row = std::int32_t;
inline constexpr Row no_row = -1;

struct Edge {
  Row first;
  Row second;
  auto operator<=>(const Edge&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct Pair {
  Edge rows;
  double score;
};

}  // namespace quinkit::neighbors
