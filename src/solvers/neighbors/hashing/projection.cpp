// A unit vector is folded into a few hundred integers with random signs, and rotated by three Hadamard transforms with
// more signs between them. Each coordinate is then a nearly Gaussian projection, for 30 additions in place of one for
// each column; and integers add up to the same bits on any device.

#include <queue>

#include "core/random.hpp"
#include "solvers/neighbors/hashing/hasher.hpp"

namespace quinkit::neighbors {
namespace {

using Coordinate = std::int32_t;
/// The length of a unit vector. A transform's output is at most 32 times its input's length.
constexpr double unit_length = 0x1p23;
/// No probe flips a hash that is more certain than this many others.
constexpr int deepest_flip = 16;

/// Wraps around where a signed sum would be undefined, which only rows of a million columns can come near.
KOKKOS_INLINE_FUNCTION Coordinate plus(Coordinate a, Coordinate b) {
  return static_cast<Coordinate>(Word(a) + Word(b));
}
KOKKOS_INLINE_FUNCTION Coordinate minus(Coordinate a, Coordinate b) {
  return static_cast<Coordinate>(Word(a) - Word(b));
}

template <class Typed, int width>
struct Rotation {
  Typed rows;
  std::uint64_t salt;

  KOKKOS_FUNCTION std::uint64_t salt_of(int rotation) const { return mix_wide(salt + rotation); }

  KOKKOS_FUNCTION void fold(Warp warp, Row row, int rotation, Coordinate* into) const {
    using V = typename Typed::Value;
    const std::uint64_t signs = salt_of(rotation);
    const V* const values = rows.values_of(row);
    const auto scale = static_cast<V>(unit_length / std::sqrt(rows.squares[row]));
    const int size = rows.size(row);
    warp.each(width, [&](int at) { into[at] = 0; });
    if constexpr (Typed::is_dense) {
      for (int first = 0; first < size; first += width) {
        warp.each(size - first < width ? size - first : width, [&](int at) {
          const auto value = static_cast<Coordinate>(values[first + at] * scale);
          into[at] += mix(static_cast<Word>(signs >> 32) + first + at) >> 31 != 0 ? value : -value;
        });
      }
    } else {
      const auto* const features = rows.features_of(row);
      warp.each(size, [&](int at) {
        const std::uint64_t hash = mix_wide(features[at] ^ signs);
        const auto value = static_cast<Coordinate>(values[at] * scale);
        warp.add(into[hash % width], hash >> 63 != 0 ? value : -value);
      });
    }
  }

  KOKKOS_FUNCTION static void butterflies(Warp warp, const Coordinate* __restrict from, Coordinate* __restrict into) {
    warp.each(width / 2, [&](int at) {
      into[at] = plus(from[2 * at], from[2 * at + 1]);
      into[at + width / 2] = minus(from[2 * at], from[2 * at + 1]);
    });
  }

  KOKKOS_FUNCTION void rotate(Warp warp, int rotation, Coordinate* values, Coordinate* spare) const {
    constexpr int half_stages = width == 256 ? 4 : 5;
    const auto signs = static_cast<Word>(salt_of(rotation));
    for (int round = 0; round < 3; ++round) {
      if (round > 0) {
        warp.each(width, [&](int at) {
          const Coordinate value = values[at] >> half_stages;
          values[at] = mix(signs + round * width + at) >> 31 != 0 ? value : -value;
        });
      }
      for (int stage = 0; stage < half_stages; ++stage) {
        butterflies(warp, values, spare);
        butterflies(warp, spare, values);
      }
    }
  }
};

/// For each rotation, adds up some rows as they are folded for it; and last, how many have a direction.
template <class Typed, int width>
struct SumFolded {
  Rotation<Typed, width> rotation;
  const Row* rows;
  int count;
  int parts;
  Index* sums;

  KOKKOS_FUNCTION void operator()(Index item, Warp warp, Scratch scratch) const {
    Coordinate* const folded = scratch.for_values<Coordinate>(width);
    Index* const mine = sums + item * (width + 1);
    for (auto at = static_cast<int>(item % parts); at < count; at += parts) {
      if (rotation.rows.squares[rows[at]] == 0) continue;
      rotation.fold(warp, rows[at], static_cast<int>(item / parts), folded);
      warp.each(width + 1, [&](int place) { mine[place] += place < width ? folded[place] : 1; });
    }
  }
};

template <class Typed, int width>
struct HashVectors {
  Rotation<Typed, width> rotation;
  KeyBlock block;
  int tables;
  int hashes;
  const Coordinate* centres;
  const Word* flips;

  KOKKOS_FUNCTION void operator()(Index item, Warp warp, Scratch scratch) const {
    const Row row = block.rows[item];
    BucketKey* const keys = block.keys_of(item);
    if (rotation.rows.squares[row] == 0) return warp.each(block.width, [&](int at) { keys[at] = no_key; });
    Coordinate* const values = scratch.for_values<Coordinate>(Index{2} * width);
    Word* const sums = reinterpret_cast<Word*>(values + width);
    const int probes = block.width / tables;
    const int per_rotation = width / hashes;
    for (int first = 0, number = 0; first < tables; first += per_rotation, ++number) {
      rotation.fold(warp, row, number, values);
      warp.each(width, [&](int at) { values[at] = minus(values[at], centres[number * width + at]); });
      rotation.rotate(warp, number, values, values + width);
      const int count = tables - first < per_rotation ? tables - first : per_rotation;
      warp.each(count, [&](int table) { sums[table] = mix(first + table); });
      for (int hash = 0; hash < hashes; ++hash) {
        const Word word = word_of(hash);
        warp.each(count, [&](int table) { sums[table] ^= values[hash * per_rotation + table] > 0 ? word : 0; });
      }
      warp.each(count, [&](int table) {
        BucketKey* const into = keys + Index{first + table} * probes;
        into[0] = key_from(sums[table]);
        if (probes > 1) probe(values + table, per_rotation, sums[table], probes, into);
      });
    }
  }

  /// A key mixes the exclusive or of its positive hashes' words, so that flipping one is a single operation.
  KOKKOS_FUNCTION static Word word_of(int hash) { return mix(~Word(hash)); }

  KOKKOS_FUNCTION void probe(const Coordinate* values, int stride, Word sum, int probes, BucketKey* keys) const {
    Word words[deepest_flip] = {};
    Word lowest = 0;
    for (int next = 1, known = 0; next < probes; ++next) {
      for (; flips[next] >> known != 0; ++known) {
        Word least = ~Word{0};
        for (int hash = 0; hash < hashes; ++hash) {
          const Coordinate value = values[Index{hash} * stride];
          const Word certainty = (Word(value < 0 ? ~value : value) & ~Word{0xff}) | hash;
          least = certainty - lowest < least ? certainty - lowest : least;  // those already taken wrap around
        }
        words[known] = word_of(static_cast<int>((least + lowest) & 0xff));
        lowest += least + 1;
      }
      Word flipped = sum;
      for (int rank = 0; rank < known; ++rank) flipped ^= (flips[next] >> rank & 1) != 0 ? words[rank] : 0;
      keys[next] = key_from(flipped);
    }
  }
};

template <int width>
class Projector final : public Hasher {
 public:
  Projector(const SharedRows& data, const Hashing& hashing)
      : scheme_(hashing.scheme),
        salt_(RandomStream(hashing.seed, "projections").bits(0)[0]),
        rotations_(divide_up(scheme_.tables, width / scheme_.hashes)),
        flips_(probe_order(scheme_.hashes, scheme_.probes)),
        centres_(std::ssize(hashing.centres) == rotations_ * width     ? hashing.centres
                 : hashing.centred && hashing.rows >= fewest_to_centre ? centres_of(data, hashing.rows)
                                                                       : std::vector<Coordinate>(rotations_ * width)) {}

  std::vector<Coordinate> centres() const override { return centres_.to_vector(); }

  void hash(const Rows& rows, KeyBlock block) override {
    with_types(rows.layout, [&](auto types) {
      using Typed = decltype(types);
      if constexpr (!Typed::is_sets && (Typed::is_dense || width == 1024)) {
        launcher_.run("quinkit::neighbors::project", block.count, ScratchSize{Index{8} * width},
                      HashVectors<Typed, width>{Rotation<Typed, width>{rows.as(types), salt_}, block,
                                                static_cast<int>(scheme_.tables), static_cast<int>(scheme_.hashes),
                                                centres_.data(), flips_.data()});
      }
    });
  }

 private:
  std::vector<Coordinate> centres_of(const SharedRows& data, Index count) const {
    constexpr int parts = 32;
    std::vector<Row> sample(std::min<Index>(count, 2048));
    for (Index at = 0; at < std::ssize(sample); ++at)
      sample[at] = static_cast<Row>(share(count, std::ssize(sample), at).begin);
    const DeviceArray<Row> rows(data.held_of(sample));
    const DeviceArray<Index> partial(rotations_ * parts * (width + 1));
    partial.fill(0);
    with_types(data.local().layout, [&](auto types) {
      using Typed = decltype(types);
      if constexpr (!Typed::is_sets && (Typed::is_dense || width == 1024)) {
        WarpLauncher().run("quinkit::neighbors::centre", rotations_ * parts, ScratchSize{Index{4} * width},
                           SumFolded<Typed, width>{Rotation<Typed, width>{data.local().as(types), salt_}, rows.data(),
                                                   static_cast<int>(rows.size()), parts, partial.data()});
      }
    });
    std::vector<Index> sums(rotations_ * (width + 1));
    const std::vector<Index> parts_on_host = partial.to_vector();
    for (Index at = 0; at < partial.size(); ++at)
      sums[at / (width + 1) / parts * (width + 1) + at % (width + 1)] += parts_on_host[at];
    data.comm().sum(sums);
    std::vector<Coordinate> centres(rotations_ * width);
    for (Index at = 0; at < std::ssize(centres); ++at)
      centres[at] = static_cast<Coordinate>(sums[at + at / width] / std::max<Index>(1, sums[width]));
    return centres;
  }

  Scheme scheme_;
  std::uint64_t salt_;
  Index rotations_;
  DeviceArray<Word> flips_;
  DeviceArray<Coordinate> centres_;
  WarpLauncher launcher_;
};

}  // namespace

std::vector<Word> probe_order(Index hashes, Index probes) {
  // A flip's unlikeliness grows about as the rank of its hash's certainty. Each set of flips has one parent.
  struct Flips {
    int cost;
    Word ranks;
    int last;
    bool operator<(const Flips& other) const { return cost != other.cost ? cost > other.cost : ranks > other.ranks; }
  };
  std::vector<Word> order{0};
  std::priority_queue<Flips> waiting;
  waiting.push({1, 1, 0});
  while (std::ssize(order) < probes && !waiting.empty()) {
    const Flips best = waiting.top();
    waiting.pop();
    order.push_back(best.ranks);
    if (best.last + 1 == std::min<Index>(hashes, deepest_flip)) continue;
    waiting.push({best.cost + 1, best.ranks + (Word{1} << best.last), best.last + 1});
    waiting.push({best.cost + best.last + 2, best.ranks + (Word{2} << best.last), best.last + 1});
  }
  return order;
}

std::unique_ptr<Hasher> make_projector(const SharedRows& data, const Hashing& hashing) {
  if (rotation_width(data.local().layout) == 256) return std::make_unique<Projector<256>>(data, hashing);
  return std::make_unique<Projector<1024>>(data, hashing);
}

}  // namespace quinkit::neighbors
