#include "core/random.hpp"

#include <cmath>

#include "core/counter_random.hpp"
#include "support.hpp"

namespace quinkit::test {

TEST_CASE("the generator is Philox4x64-10") {
  // Random123's known answer for a key and a counter of zeros.
  CHECK(RandomStream(0, "").bits(0) ==
        std::array<std::uint64_t, 4>{0x16554d9eca36314c, 0xdb20fe9d672d0fdc, 0xd7e772cee186176b, 0x7e68b68aec7ba23b});
}

TEST_CASE("seed, purpose, branch and position each give other numbers") {
  const RandomStream stream(1, "a");
  for (const auto& other : {RandomStream(2, "a").bits(0), RandomStream(1, "b").bits(0), stream.branch(0).bits(0),
                            stream.bits(1), stream.bits(0, 1)}) {
    CHECK(other != stream.bits(0));
  }
}

TEST_CASE("normal numbers have the moments of the normal distribution") {
  constexpr int draws = 25'000;
  const RandomStream stream(3, "moments");
  std::array<double, 5> moments{};
  for (int i = 0; i < draws; ++i) {
    for (const double value : stream.normals(i)) {
      for (int power = 1; power <= 4; ++power) moments[power] += std::pow(value, power) / (4 * draws);
    }
  }
  CHECK(moments[1] == Approx(0).margin(0.015));
  CHECK(moments[2] == Approx(1).margin(0.02));
  CHECK(moments[3] == Approx(0).margin(0.05));
  CHECK(moments[4] == Approx(3).margin(0.15));
}

TEST_CASE("a word's normal is its quantile") {
  for (std::uint32_t word = 1; word < 4'000'000'000; word += word / 8 + 1) {
    const double normal = normal_from(word);
    const double tail = (word >> 1 | 1) * 0x1p-32;
    CHECK(std::erfc((std::abs(normal) + 5e-4) / std::sqrt(2.0)) / 2 < tail);
    CHECK(std::erfc((std::abs(normal) - 5e-4) / std::sqrt(2.0)) / 2 > tail);
    CHECK(normal_from(word ^ 1) == -normal);
  }
}

}  // namespace quinkit::test
