#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "core/partition.hpp"

namespace quinkit {

struct CounterRandom;

/// Random numbers that are a function of the seed, a purpose and a position, so that it does not matter which rank
/// or thread draws them, or when. The generator is Philox.
class RandomStream {
 public:
  RandomStream(std::uint64_t seed, std::string_view purpose);

  /// An independent stream, such as one for each restart or round.
  RandomStream branch(Index number) const;

  std::array<std::uint64_t, 4> bits(Index position, Index subposition = 0) const;
  CounterRandom for_kernels() const;
  /// Uniform on [0, limit).
  Index below(Index limit, Index position) const;
  /// `count` different numbers below `limit`, in order; all of them if there are no more.
  std::vector<Index> sample(Index limit, Index count) const;
  /// The same, with one from each of `count` equal ranges.
  std::vector<Index> stratified_sample(Index limit, Index count) const;
  /// Uniform on [0, 1).
  std::array<double, 4> uniforms(Index position, Index subposition = 0) const;
  std::array<double, 4> normals(Index position, Index subposition = 0) const;

 private:
  std::array<std::uint64_t, 2> key_;
};

}  // namespace quinkit
