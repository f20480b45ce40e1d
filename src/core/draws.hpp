#pragma once

#include "core/counter_random.hpp"
#include "core/mix.hpp"

namespace quinkit {

/// Many cheap random words from two of Philox's, such as one for each action of a row or each gene of a member.
struct Draws {
  Word first;
  Word second;

  /// No two are equal.
  QUINKIT_PORTABLE Word word(Word number) const { return mix(mix(first + number * 0x9e3779b9) ^ second); }
};

/// A random permutation of [0, count): a Feistel network, applied until the result is in range again.
QUINKIT_PORTABLE Index shuffled(Index number, Index count, std::uint64_t salt) {
  int half = 2;
  while (count >> 2 * half != 0) ++half;
  const std::uint64_t mask = (std::uint64_t{1} << half) - 1;
  std::uint64_t place = number;
  do {
    for (std::uint64_t round = 0; round < 6; ++round)
      place = (place & mask) << half | ((place >> half ^ mix_wide((place & mask) + salt + (round << 32))) & mask);
  } while (place >= static_cast<std::uint64_t>(count));
  return static_cast<Index>(place);
}

}  // namespace quinkit
