#pragma once

// Cheap bijective hashes for use inside kernels; their salts come from Philox. Saved LSH indexes depend on every one.

#include <cstdint>

#include "core/partition.hpp"

namespace quinkit {

using Word = std::uint32_t;

inline constexpr Word first_factor = 0x7feb352d;
inline constexpr Word second_factor = 0x846ca68b;

QUINKIT_PORTABLE Word mix(Word word) {
  word = (word ^ (word >> 16)) * first_factor;
  word = (word ^ (word >> 15)) * second_factor;
  return word ^ (word >> 16);
}

QUINKIT_PORTABLE constexpr Word inverse_of(Word odd) {
  Word inverse = odd;
  for (int step = 0; step < 4; ++step) inverse *= 2 - odd * inverse;  // Newton's method doubles the right bits
  return inverse;
}

QUINKIT_PORTABLE Word unmix(Word word) {
  constexpr Word undo_first = inverse_of(first_factor);
  constexpr Word undo_second = inverse_of(second_factor);
  word = (word ^ (word >> 16)) * undo_second;
  word = (word ^ (word >> 15) ^ (word >> 30)) * undo_first;
  return word ^ (word >> 16);
}

QUINKIT_PORTABLE std::uint64_t mix_wide(std::uint64_t word) {
  word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
  word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
  return word ^ (word >> 31);
}

/// Maps a uniform word to [0, count), keeping the order.
QUINKIT_PORTABLE Word scaled_to(Word word, Word count) { return static_cast<Word>(std::uint64_t{word} * count >> 32); }

}  // namespace quinkit
