#pragma once

#include "core/device_array.hpp"
#include "solvers/evolve/plan.hpp"

namespace quinkit::evolve {

struct Ranked {
  Fitness fitness;
  Index member;
};

/// Sorts on the device, and keeps its memory from one generation to the next.
class Ranking {
 public:
  /// The best come first, and of equals the lower member. It lasts until the next call.
  const Ranked* of(const Fitness* fitness, Index count);
  Fitness best() const { return ranked_.to_vector(Range{0, 1}).front().fitness; }

 private:
  DeviceArray<Ranked> ranked_;
  DeviceArray<char> scratch_;
};

}  // namespace quinkit::evolve
