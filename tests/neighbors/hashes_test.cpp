#include <cmath>
#include <map>
#include <numbers>

#include "neighbors/made_rows.hpp"

namespace quinkit::neighbors::test {
namespace {

/// Of the first two rows, over several seeds.
double collision_rate(const SharedRows& data, const Scheme& scheme, int seeds) {
  double collisions = 0;
  for (int seed = 0; seed < seeds; ++seed) {
    const std::vector<BucketKey> keys = keys_of(data, scheme, SearchSpec{.seed = static_cast<std::uint64_t>(seed)});
    for (Index table = 0; table < scheme.tables; ++table)
      collisions += keys[table] == keys[scheme.tables + table] ? 1 : 0;
  }
  return collisions / static_cast<double>(seeds * scheme.tables);
}

TEST_CASE("minhashes collide as often as Jaccard similarity says, for sets of any size") {
  struct Case {
    std::uint32_t size;
    std::uint32_t shared;
    std::uint32_t other_size;
  };
  for (const Case sets : {Case{1, 1, 1}, Case{1, 0, 1}, Case{1, 1, 4}, Case{6, 4, 6}, Case{40, 30, 50},
                          Case{10, 10, 300}, Case{300, 200, 300}, Case{100'000, 80'000, 100'000}}) {
    const SharedRows data =
        shared(alone(), std::vector<Set>{run_of(0, sets.size), run_of(sets.size - sets.shared, sets.other_size)});
    const double jaccard = static_cast<double>(sets.shared) / (sets.size + sets.other_size - sets.shared);
    for (const Index hashes : {1, 3}) {
      INFO(sets.size << " and " << sets.other_size << " features, " << hashes << " hashes");
      CHECK(std::abs(collision_rate(data, Scheme{101, hashes, 1}, 80) - std::pow(jaccard, hashes)) < 0.025);
    }
  }
}

TEST_CASE("projections collide as often as the angle says, even along the axes") {
  for (const Index columns : {2, 100, 700, 3000}) {
    for (const double angle : {0.1, 0.7, 1.5, 2.6}) {
      std::vector<std::vector<float>> rows(2, std::vector<float>(columns));
      rows[0][0] = 3;
      rows[1][0] = static_cast<float>(std::cos(angle));
      rows[1][columns - 1] = static_cast<float>(std::sin(angle));
      for (const Index hashes : {1, 5}) {
        INFO(columns << " columns, angle " << angle << ", " << hashes << " hashes");
        const double rate = collision_rate(shared(alone(), rows), Scheme{999, hashes, 1}, 8);
        CHECK(std::abs(rate - std::pow(1 - angle / std::numbers::pi, hashes)) < 0.02);
      }
    }
  }
}

TEST_CASE("tuned and portable minhashes are the same") {
  std::vector<Set> sets;
  sets.reserve(60);
  for (std::uint32_t size = 0; size < 60; ++size) sets.push_back(run_of(size, size * size));
  const SharedRows data = shared(world(), sets);
  for (const Scheme scheme : {Scheme{1, 1, 1}, Scheme{7, 3, 1}, Scheme{300, 5, 1}})
    CHECK(keys_of(data, scheme, SearchSpec()) == keys_of(data, scheme, SearchSpec{.kernel = Kernel::portable}));
}

TEST_CASE("vectors without negative values spread over the buckets") {
  const RandomStream random(1, "test");
  std::vector<std::vector<float>> rows(2000, std::vector<float>(128));
  for (Index at = 0; at < Index{2000} * 128; ++at)
    rows[at / 128][at % 128] = static_cast<float>(2 + random.uniforms(at)[0]);
  std::map<BucketKey, int> sizes;
  int largest = 0;
  for (const BucketKey key : world().gather_all(keys_of(shared(world(), rows), Scheme{1, 8, 1}, SearchSpec(), true)))
    largest = std::max(largest, ++sizes[key]);
  CHECK(sizes.size() > 245);
  CHECK(largest < 30);
}

TEST_CASE("probes flip different sets of hashes, the least certain first") {
  CHECK(probe_order(3, 8) == std::vector<Word>{0, 1, 2, 3, 4, 5, 6, 7});
  std::vector<Word> many = probe_order(20, 500);
  std::sort(many.begin(), many.end());
  CHECK(std::unique(many.begin(), many.end()) - many.begin() == 500);
}

}  // namespace
}  // namespace quinkit::neighbors::test
