#pragma once

#include "core/mix.hpp"

namespace quinkit::neighbors {

/// What a row is hashed to in one table.
using BucketKey = Word;
/// An empty row has this key, and is in no bucket.
inline constexpr BucketKey no_key = ~Word{0};

QUINKIT_PORTABLE BucketKey key_from(Word word) {
  word = mix(word);
  return word == no_key ? 0 : word;
}

}  // namespace quinkit::neighbors
