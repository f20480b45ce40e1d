#pragma once

#include "core/gpu_array.hpp"
#include "solvers/bandit/scoring.hpp"

namespace quinkit::bandit::cuda {

template <class T>
class Selector {
 public:
  /// Copies the model into the order in which the kernel reads it.
  void arrange(const Scoring<T>& job);
  /// Returns false, and does nothing, for a ranking or for rows too wide for shared memory.
  bool select(const Scoring<T>& job, Range rows) const;

 private:
  GpuArray<T> arranged_;
};

}  // namespace quinkit::bandit::cuda
