#pragma once

// What the kernels of the filter share: their launch, and the queue that the pairs which pass join.

#include "core/cuda_tiles.hpp"
#include "solvers/neighbors/dense/filter.hpp"

namespace quinkit::neighbors::dense::cuda {

using namespace tiles;

/// A row as the test of a pair wants it.
struct alignas(16) Entry {
  float length;
  float own;
  float limit;
  Row row;
};

struct QueueCounts {
  unsigned long long claimed;
  /// After the first claim that fails all do, so the finds have no gaps.
  unsigned long long filled;
};

struct Launch {
  Meeting meeting;
  int width;
  const Job* pieces;
  /// For each piece, the tiles that are done.
  int* progress;
  QueueCounts* counters;
  Pair* finds;
  unsigned long long capacity;
  /// For a survey, a value for each pair of a tile and each piece.
  float* least;
};

/// Beyond the places, one that cannot pass.
__device__ inline Entry entry_at(const Side& side, Range places, int at) {
  const Row row = side.members[min(places.begin + at, places.end - 1)];
  const Terms terms = side.terms[row];
  return {terms.length, at < places.size() ? terms.own : INFINITY,
          side.limits != nullptr ? side.limits[row] : -INFINITY, row};
}

/// Where so many finds go in the queue, or -1.
__device__ inline int claim(const Launch& launch, unsigned long long count) {
  const unsigned long long first = atomicAdd(&launch.counters->claimed, count);
  if (first + count > launch.capacity) return -1;
  atomicAdd(&launch.counters->filled, count);
  return static_cast<int>(first);
}

}  // namespace quinkit::neighbors::dense::cuda
