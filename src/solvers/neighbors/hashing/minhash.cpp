#include "solvers/neighbors/hashing/minhash.hpp"

#include "core/random.hpp"
#include "solvers/neighbors/cpu/kernels.hpp"
#include "solvers/neighbors/hashing/hasher.hpp"

namespace quinkit::neighbors {
namespace {

template <class Typed>
struct HashSets {
  Typed rows;
  Minhash minhash;
  KeyBlock block;

  KOKKOS_FUNCTION void operator()(Index item, Warp warp, Scratch scratch) const {
    const Row row = block.rows[item];
    const int bins = minhash.bins();
    Word* const least = scratch.for_values<Word>(Index{3} * bins);
    Word* const marks = least + bins;
    Word* const dense = marks + bins;
    warp.each(bins, [&](int bin) { least[bin] = Minhash::empty; });
    const auto* const features = rows.features_of(row);
    warp.each(rows.size(row), [&](int at) {
      const std::uint64_t hash = minhash.hash(features[at]);
      warp.lower(least[minhash.bin_of(hash)], Minhash::value_of(hash));
    });
    int filled = 0;
    for (int bin = warp.lane; bin - warp.lane < bins; bin += Warp::size) {
      const bool is_filled = bin < bins && least[bin] != Minhash::empty;
      const int place = warp.append(is_filled, filled);
      if (is_filled) marks[place] = minhash.mark_of(bin);
    }
    warp.sync();
    warp.each(filled > 0 ? bins : 0, [&](int bin) { dense[bin] = densified(least, marks, filled, bin); });
    warp.each(minhash.tables, [&](int table) {
      Word key = table;
      for (int bin = table; filled > 0 && bin < bins; bin += minhash.tables) key = Minhash::chained(key, dense[bin]);
      block.keys_of(item)[table] = filled > 0 ? key_from(key) : no_key;
    });
  }

  KOKKOS_FUNCTION Word densified(const Word* least, const Word* marks, int filled, int bin) const {
    Word value = least[bin];
    for (int attempt = 0; attempt < Minhash::donors && value == Minhash::empty; ++attempt)
      value = least[minhash.donor(bin, attempt)];
    if (value != Minhash::empty) return value;
    const Word tag = minhash.tag_of(bin);
    Word best = ~Word{0};
    for (int at = 0; at < filled; ++at) {
      const Word rank = Minhash::rank_of(marks[at], tag);
      best = rank < best ? rank : best;
    }
    return least[best & 0xffff];
  }
};

class Minhasher final : public Hasher {
 public:
  Minhasher(Minhash minhash, Kernel kernel) : minhash_(minhash), kernel_(kernel) {}

  void hash(const Rows& rows, KeyBlock block) override {
    if constexpr (is_host<Device>) {
      if (kernel_ == Kernel::tuned) return cpu::hash_sets(rows, minhash_, block);
    }
    with_types(rows.layout, [&](auto types) {
      using Typed = decltype(types);
      if constexpr (Typed::is_sets) {
        launcher_.run("quinkit::neighbors::minhash", block.count, ScratchSize{Index{12} * minhash_.bins()},
                      HashSets<Typed>{rows.as(types), minhash_, block});
      }
    });
  }

 private:
  Minhash minhash_;
  Kernel kernel_;
  WarpLauncher launcher_;
};

}  // namespace

std::unique_ptr<Hasher> make_minhasher(const Scheme& scheme, std::uint64_t seed, Kernel kernel) {
  const Minhash minhash{static_cast<int>(scheme.tables), static_cast<int>(scheme.hashes),
                        RandomStream(seed, "minhash").bits(0)[0]};
  return std::make_unique<Minhasher>(minhash, kernel);
}

}  // namespace quinkit::neighbors
