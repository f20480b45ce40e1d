#pragma once

#include "solvers/bandit/device.hpp"
#include "solvers/bandit/regressions.hpp"
#include "solvers/bandit/valuing.hpp"

namespace quinkit::bandit {

/// One rank's rows and the choices made for them. It runs each piece of work on the host or the device, by its size.
template <class T>
class Engine {
 public:
  Engine(Rows rows, const Regressions& model, const Options& options);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  const Scoring<T>& job() const { return job_; }

  /// Takes up one action's weights and its factor, or all. A forest is borrowed until the next call.
  void take_up(const Regressions& model, Index action);
  void take_up(const Regressions& model);

  /// Returns whether all scores are finite. On a GPU, the choices may stay there until `choices` is called.
  bool select(Range rows);
  /// By name, with a row for each of this rank's.
  const Arrays& choices();

  /// For rows whose choices are here, with the model that made them.
  void value(Range rows, const KnownRewards& log, Valued* valued) const;

  /// Adds to `limbs`.
  void add_terms(const Terms& terms, const Observations& seen, Index* limbs);

 private:
  bool is_forest() const { return options_.policy == Policy::forest; }
  void take_up(const Forest& forest);
  void upload_model();
  bool prefers_device(Index work) const;

  Rows rows_;
  Options options_;
  std::vector<T> weights_;
  std::vector<T> factors_;
  ForestView forest_;
  std::vector<float> leaves_;
  Arrays choices_;
  int overflowed_ = 0;
  Scoring<T> job_{};
  std::unique_ptr<DeviceKernels<T>> device_;
  bool device_has_model_ = false;
  std::vector<Range> on_device_;
};

}  // namespace quinkit::bandit
