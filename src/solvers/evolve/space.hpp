#pragma once

// The domain, on the device.

#include "core/device_array.hpp"
#include "solvers/evolve/domain.hpp"

namespace quinkit::evolve {

/// As kernels see it.
struct Box {
  int genes;
  const double* low;
  const double* high;
  /// The genes that are not fixed; or the first, if all are.
  const int* free;
  int free_count;
};

class Space {
 public:
  explicit Space(const std::vector<Gene>& genes) : genes_(genes) {
    const Domain domain(genes);
    low_.assign(domain.low);
    high_.assign(domain.high);
    free_.assign(domain.free.empty() ? std::vector{0} : domain.free);
    for (const Gene& gene : genes) is_plain_ = is_plain_ && !gene.is_integer && !gene.is_logarithmic;
  }

  Box box() const {
    return Box{static_cast<int>(genes_.size()), low_.data(), high_.data(), free_.data(),
               static_cast<int>(free_.size())};
  }
  const Gene* genes() const { return genes_.data(); }
  /// Whether decoding changes nothing.
  bool is_plain() const { return is_plain_; }

 private:
  DeviceArray<Gene> genes_;
  DeviceArray<double> low_;
  DeviceArray<double> high_;
  DeviceArray<int> free_;
  bool is_plain_ = true;
};

}  // namespace quinkit::evolve
