#pragma once

#include <memory>

#include "solvers/neighbors/hashing/bucket_key.hpp"
#include "solvers/neighbors/rows.hpp"
#include "solvers/neighbors/spec.hpp"

namespace quinkit::neighbors {

/// Some rows, and where their keys are: `probes` for the first table, then for the next.
struct KeyBlock {
  const Row* rows;
  Index count;
  BucketKey* keys;
  /// Keys for each row.
  int width;
  /// Whether they are placed by the row's number, and not by its position in the block.
  bool by_row;

  KOKKOS_FUNCTION BucketKey* keys_of(Index item) const { return keys + (by_row ? rows[item] : item) * Index{width}; }
};

class Hasher {
 public:
  virtual ~Hasher() = default;
  virtual void hash(const Rows& rows, KeyBlock block) = 0;
  /// As in Hashing.
  virtual std::vector<std::int32_t> centres() const { return {}; }
};

/// Densified one-permutation minhash: two sets agree in one hash as often as their Jaccard similarity says.
std::unique_ptr<Hasher> make_minhasher(const Scheme& scheme, std::uint64_t seed, Kernel kernel);

/// Signed random projections: two vectors at an angle θ agree in one hash with probability 1 - θ/π. With `centred`,
/// angles are seen from the mean of the data's unit vectors. Collective.
std::unique_ptr<Hasher> make_projector(const SharedRows& data, const Hashing& hashing);

/// The one for these rows. Collective.
inline std::unique_ptr<Hasher> make_hasher(const SharedRows& data, const Hashing& hashing, Kernel kernel) {
  return data.local().layout.is_sets() ? make_minhasher(hashing.scheme, hashing.seed, kernel)
                                       : make_projector(data, hashing);
}

/// How many projections one rotation gives.
inline int rotation_width(Layout layout) { return layout.is_dense() && layout.columns <= 256 ? 256 : 1024; }

/// The mean of fewer rows is no better a centre than the origin.
inline constexpr Index fewest_to_centre = 64;

/// The buckets to probe, best first. Bit r of each is set if the r-th least certain hash is flipped.
std::vector<Word> probe_order(Index hashes, Index probes);

}  // namespace quinkit::neighbors
