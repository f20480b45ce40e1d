#pragma once

// An objective that runs another stage, with a candidate's values for some of its keys.

#include "io/source/cache.hpp"
#include "solvers/evolve/workers.hpp"
#include "tasks/task.hpp"

namespace quinkit::evolve {

/// The stage under `objective.stage`, and the keys of it that `bounds` names.
class StageTemplate {
 public:
  StageTemplate(KindOf kind_of, const Settings& search);

  const TaskKind& kind() const { return kind_; }
  const std::string& result() const { return objective_.text("result"); }
  Settings with(std::span<const double> candidate) const;
  /// The lowest candidate, or the highest.
  std::vector<double> corner(bool high) const;
  std::string describe(std::span<const double> candidate) const;
  /// Checks the stage at both ends of the bounds, and outlines it at the high one. Collective.
  TaskOutline outline(const OutlineContext& context) const;

 private:
  Settings search_;
  Settings objective_;
  Settings stage_;
  const TaskKind& kind_;
  std::vector<std::string> names_;
};

/// Runs the stage for one candidate at a time, on inputs that are read once. A stage that is small is run by each rank
/// alone, on different candidates, and any other by all ranks together.
class TunedStage final : public Workers {
 public:
  /// Reads the inputs. Collective.
  TunedStage(const SourceContext& context, StageTemplate stage, bool counts_failures_as_worst);

  /// Those among which candidates are to be shared out.
  const Communicator& sharers() const { return is_alone_ ? job_ : self_; }

  Index idle() const override { return candidate_.empty() ? 1 : 0; }
  bool takes_batches() const override { return false; }
  void start(Index first, std::span<const double> rows) override;
  std::vector<Finished> wait(double seconds, std::string& failure) override;
  std::vector<Finished> abandon() override;

  /// Runs it once more, and gives its results under `tuned_prefix`. Collective.
  Arrays results_for(std::span<const double> best);

 private:
  std::unique_ptr<Task> load(std::span<const double> candidate) const;
  /// Where each rank runs the stage by itself, they must still fail together.
  void on_all_ranks(const std::function<void()>& work) const;
  /// Unlike the driver's, it needs only the ranks that run the stage.
  Pause pause() const {
    return [this] { runners_.heed_stop_requests(); };
  }
  std::vector<Finished> advance(double seconds);

  StageTemplate stage_;
  bool counts_failures_as_worst_;
  Communicator job_;
  Communicator self_;
  bool is_alone_;
  Communicator runners_;
  SourceCache cache_;
  SourceContext context_;
  Index number_ = 0;
  std::vector<double> candidate_;
  std::unique_ptr<Task> task_;
};

}  // namespace quinkit::evolve
