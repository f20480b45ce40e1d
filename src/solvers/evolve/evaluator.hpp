#pragma once

#include "solvers/evolve/island.hpp"

namespace quinkit::evolve {

/// Gives trials their fitness, from the objective and the constraints.
class Evaluator {
 public:
  /// All ranks of `sharing` have the same trials, and share out the work.
  Evaluator(const Communicator& job, const Communicator& sharing, const Space& space, CompiledObjective objective,
            const Plan& plan)
      : job_(job),
        comm_(sharing),
        space_(space),
        objective_(std::move(objective)),
        objectives_(plan.objectives),
        sign_(plan.maximize ? -1 : 1) {}

  /// The evaluations that a step has finished so far; a formula keeps none.
  void save(Arrays& state) const {
    if (objective_.dispatcher) objective_.dispatcher->save(state);
  }
  void restore(const SavedState& saved) {
    if (objective_.dispatcher) objective_.dispatcher->restore(saved);
  }
  /// If the islands can do it all themselves.
  std::optional<Inline> as_inline() const;
  /// `all` counts the trials of all islands. Collective.
  void evaluate(const Trials& trials, Index all, const Pause& pause);
  /// For candidates on the host: each one's violation, and then its values of all objectives. Collective.
  std::vector<double> scores_of(const std::vector<double>& rows, const Pause& pause);

 private:
  /// Fills `values_` for this rank's share of the candidates, and says which those are.
  Range compute(const double* rows, Index count, Index all, const Pause& pause);

  const Communicator& job_;
  const Communicator& comm_;
  const Space& space_;
  CompiledObjective objective_;
  Index objectives_;
  double sign_;
  DeviceArray<double> rows_;
  DeviceArray<Fitness> fitness_;
  DeviceArray<double> decoded_;
  DeviceArray<double> values_;
};

}  // namespace quinkit::evolve
