#pragma once

// Random numbers for use inside kernels, on the host or the device. A RandomStream gives the key.

#ifdef __CUDACC__
#define R123_CUDA_DEVICE __host__ __device__
#endif
#include <Random123/philox.h>

#include <cmath>
#include <cstdint>
#include <cstring>

#include "core/partition.hpp"

namespace quinkit {

using RandomWords = philox4x32_ctr_t;

struct CounterRandom {
  std::uint32_t low_key = 0;
  std::uint32_t high_key = 0;

  QUINKIT_PORTABLE RandomWords words(Index position, std::uint32_t second, std::uint32_t third) const {
    const philox4x32_ctr_t counter{
        {static_cast<std::uint32_t>(position), static_cast<std::uint32_t>(position >> 32), second, third}};
    const philox4x32_key_t key{{low_key, high_key}};
    return philox4x32_R(10, counter, key);
  }
};

/// The normal distribution's quantile of a uniform word, to within 5e-4 (Abramowitz and Stegun, 26.2.23). It calls no
/// library function, so it vectorises, and gives the same bits on a GPU.
QUINKIT_PORTABLE float normal_from(std::uint32_t word) {
  const float tail = static_cast<float>(static_cast<std::int32_t>(word >> 1 | 1)) * 0x1p-32F;
  std::int32_t bits = 0;
  std::memcpy(&bits, &tail, sizeof bits);
  const std::int32_t exponent = (bits - 0x3f3504f3) >> 23;  // leaves a fraction from sqrt(1/2) to sqrt(2)
  bits -= exponent * (1 << 23);
  float fraction = 0;
  std::memcpy(&fraction, &bits, sizeof bits);
  const float ratio = (fraction - 1) / (fraction + 1);
  const float series = std::fma(ratio * ratio, std::fma(ratio * ratio, 0.4F, 2.0F / 3), 2.0F);
  const float t = std::sqrt(-2 * std::fma(ratio, series, static_cast<float>(exponent) * 0.69314718F));
  const float above = std::fma(t, std::fma(t, 0.010328F, 0.802853F), 2.515517F);
  const float below = std::fma(t, std::fma(t, std::fma(t, 0.001308F, 0.189269F), 1.432788F), 1.0F);
  return (word & 1) != 0 ? t - above / below : above / below - t;
}

}  // namespace quinkit
