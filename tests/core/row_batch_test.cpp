#include "core/row_batch.hpp"

#include <set>

#include "catch.hpp"
#include "core/mix.hpp"

namespace quinkit {
namespace {

TEST_CASE("features become a set, however many they are and however they are spread") {
  for (const std::uint64_t count : {0, 1, 64, 65, 128, 1000, 65'536, 70'000}) {
    for (const std::uint64_t distinct : {count / 100 + 1, count / 2 + 1, ~std::uint64_t{0}}) {
      for (const std::uint64_t mask : {~std::uint64_t{0}, 0xf00000000000ffffUL, 0xffffffUL}) {
        std::vector<std::uint64_t> features(count);
        for (std::uint64_t at = 0; at < count; ++at) features[at] = mix_wide(1 + mix_wide(at) % distinct) & mask;
        const std::set<std::uint64_t> expected(features.begin(), features.end());
        make_set(features);
        REQUIRE(std::ranges::equal(features, expected));
      }
    }
  }
}

}  // namespace
}  // namespace quinkit
