#include "core/random.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/draws.hpp"

namespace quinkit {
namespace {

enum class Use : std::uint64_t { draw, branch };

std::array<std::uint64_t, 4> philox(std::array<std::uint64_t, 2> key, std::uint64_t first, std::uint64_t second,
                                    Use use) {
  const philox4x64_ctr_t counter{{first, second, static_cast<std::uint64_t>(use), 0}};
  const philox4x64_ctr_t words = philox4x64_R(10, counter, philox4x64_key_t{{key[0], key[1]}});
  return {words.v[0], words.v[1], words.v[2], words.v[3]};
}

}  // namespace

RandomStream::RandomStream(std::uint64_t seed, std::string_view purpose) : key_{seed, 0} {
  for (const char letter : purpose) *this = branch(static_cast<unsigned char>(letter));
}

RandomStream RandomStream::branch(Index number) const {
  const auto words = philox(key_, number, 0, Use::branch);
  RandomStream branched = *this;
  branched.key_ = {words[0], words[1]};
  return branched;
}

std::array<std::uint64_t, 4> RandomStream::bits(Index position, Index subposition) const {
  return philox(key_, position, subposition, Use::draw);
}

CounterRandom RandomStream::for_kernels() const {
  return {static_cast<std::uint32_t>(key_[0]), static_cast<std::uint32_t>(key_[1])};
}

Index RandomStream::below(Index limit, Index position) const {
  const auto words = bits(position);
  // 128 bits leave no bias to speak of, even for a limit near 2^63.
  return static_cast<Index>((static_cast<__uint128_t>(words[0]) << 64 | words[1]) % limit);
}

std::vector<Index> RandomStream::sample(Index limit, Index count) const {
  std::vector<Index> numbers(std::min(limit, count));
  const std::uint64_t salt = bits(0)[0];
  for (Index at = 0; at < std::ssize(numbers); ++at) numbers[at] = shuffled(at, limit, salt);
  std::ranges::sort(numbers);
  return numbers;
}

std::vector<Index> RandomStream::stratified_sample(Index limit, Index count) const {
  std::vector<Index> numbers(std::min(limit, count));
  for (Index at = 0; at < std::ssize(numbers); ++at) {
    const Range range = share(limit, std::ssize(numbers), at);
    numbers[at] = range.begin + below(range.size(), at);
  }
  return numbers;
}

std::array<double, 4> RandomStream::uniforms(Index position, Index subposition) const {
  const auto words = bits(position, subposition);
  std::array<double, 4> values{};
  for (int i = 0; i < 4; ++i) values[i] = static_cast<double>(static_cast<Index>(words[i] >> 11)) * 0x1p-53;
  return values;
}

std::array<double, 4> RandomStream::normals(Index position, Index subposition) const {
  std::array<double, 4> values = uniforms(position, subposition);
  for (int i = 0; i < 4; i += 2) {  // Box-Muller
    const double radius = std::sqrt(-2 * std::log(1 - values[i]));
    const double angle = 2 * std::numbers::pi * values[i + 1];
    values[i] = radius * std::cos(angle);
    values[i + 1] = radius * std::sin(angle);
  }
  return values;
}

}  // namespace quinkit
