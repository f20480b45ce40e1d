#pragma once

// Selection and sums on the device, behind an interface without Kokkos.

#include <memory>

#include "core/array.hpp"
#include "solvers/bandit/forest/scoring.hpp"
#include "solvers/bandit/terms.hpp"

namespace quinkit::bandit {

/// What is known of this rank's rows before they are played.
struct Rows {
  Array contexts;
  /// [rows, words], a bit for each action.
  std::optional<Array> allowed;
  /// Their numbers in the input, if they were moved.
  std::optional<Array> numbers;
};

template <class T>
class DeviceKernels {
 public:
  /// Uploads the rows, and makes room for their choices. `job` is the host's.
  static std::unique_ptr<DeviceKernels> make(const Rows& rows, const Scoring<T>& job, bool is_portable);
  virtual ~DeviceKernels() = default;

  virtual void upload_model(const Scoring<T>& job) = 0;
  /// In place of that.
  virtual void upload_forest(const ForestView& forest) = 0;
  /// Leaves the choices on the device. Returns whether all their scores are finite.
  virtual bool select(Range rows) = 0;
  virtual void download(Range rows, const Scoring<T>& job) const = 0;
  /// Adds to `limbs`.
  virtual void add_terms(const Terms& terms, const Observations& seen, Index* limbs) = 0;
};

}  // namespace quinkit::bandit
