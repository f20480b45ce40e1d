#pragma once

// The definition of the minhashes. One pass hashes each feature to a bin and a value, and a bin keeps its least value.
// An empty bin borrows from the first filled bin in an order of its own: a few fixed donors, and then all bins by rank.
// The donors serve nearly full rows and the ranks nearly empty ones, each at little cost.

#include "solvers/neighbors/hashing/bucket_key.hpp"

namespace quinkit::neighbors {

struct Minhash {
  static constexpr Word empty = ~Word{0};
  static constexpr int donors = 4;

  int tables;
  int hashes;
  std::uint64_t salt;

  /// Hash h of table t is bin h·tables + t.
  QUINKIT_PORTABLE int bins() const { return tables * hashes; }

  QUINKIT_PORTABLE std::uint64_t hash(std::uint64_t feature) const { return mix_wide(feature ^ salt); }
  QUINKIT_PORTABLE Word bin_of(std::uint64_t hash) const { return scaled_to(static_cast<Word>(hash >> 32), bins()); }
  QUINKIT_PORTABLE static Word value_of(std::uint64_t hash) { return static_cast<Word>(hash) >> 1; }

  QUINKIT_PORTABLE Word tag_of(int bin) const { return mix(static_cast<Word>(salt >> 32) + bin); }
  QUINKIT_PORTABLE Word donor(int bin, int attempt) const { return scaled_to(mix(tag_of(bin) + attempt), bins()); }
  /// A filled bin's mark has its number in the low half, and so has its rank; the least rank names the bin to take.
  QUINKIT_PORTABLE Word mark_of(int bin) const { return (mix(~tag_of(bin)) & 0xffff0000) | bin; }
  QUINKIT_PORTABLE static Word rank_of(Word mark, Word tag) {
    return ((mark ^ tag) * (tag | 1) & 0xffff0000) | (mark & 0xffff);
  }

  QUINKIT_PORTABLE static Word chained(Word key, Word value) { return mix(key) + value; }
};

}  // namespace quinkit::neighbors
