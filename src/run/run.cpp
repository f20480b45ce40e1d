#include "run/run.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <filesystem>

#include "core/text.hpp"
#include "run/case_results.hpp"
#include "run/driver.hpp"
#include "run/outline.hpp"
#include "run/output_lock.hpp"
#include "run/overwriting.hpp"
#include "run/plan.hpp"
#include "run/report.hpp"
#include "run/results.hpp"

namespace quinkit {
namespace {

class Run {
 public:
  Run(const Communicator& comm, const RunRequest& request, const RunDescription& description, Observer& observer)
      : comm_(comm.with({.stop = [this] { return policy_.is_due(); }, .log = comm.options().log})),
        observer_(observer),
        experiment_(comm_, request),
        policy_(comm_, request, experiment_.checkpoint()),
        job_{comm_, request, description, policy_, observer} {
    job_.abandon = [this](const std::string& reason, const std::string& checkpoint) {
      observer_.on_abandon(attempt([&] { return announce_stop(reason, checkpoint); }));
    };
    check_run_spares_inputs(comm_, request, experiment_);
  }

  bool is_sweep() const { return !experiment_.sweep().empty(); }

  bool has_work() const { return !experiment_.wanted_cases().empty(); }

  Status run_alone() {
    const RunConfig config = experiment_.config_of(0);
    const Outlines outlines = outline_stages(comm_, config, comm_.size()).results;
    observer_.on_start();
    if (const std::string stop = run_stages(job_, config, outlines, StageCache()); !stop.empty())
      return announce_stop(stop, checkpoint_path(config.output));
    comm_.on_root([&] {
      observer_.on_result(config.output);
      if (experiment_.wants_report()) observer_.on_file("Report", write_report(config.output, ""));
    });
    return Status::finished;
  }

  Status run_sweep() {
    const std::vector<Index>& cases = experiment_.wanted_cases();
    refuse_if_no_case_is_valid(cases);
    observer_.on_start();
    if (job_.request.discards()) {
      for (const Index number : cases) discard_case(number);
    } else {
      for (Index number = 0; number < experiment_.sweep().cases(); ++number)
        cache_.update(comm_, case_path(experiment_.output(), number));
    }

    std::string stop;
    Status worst = Status::finished;
    for (auto number = cases.begin(); number != cases.end() && stop.empty(); ++number) {
      const Status status = run_case(*number, stop);
      if (worst != Status::failed && status != Status::finished) worst = status;
    }
    comm_.on_root([&] { conclude_sweep(cases, stop.empty()); });
    return stop.empty() ? worst : announce_stop(stop, "");
  }

 private:
  /// A mistake that all cases share is then reported once.
  void refuse_if_no_case_is_valid(const std::vector<Index>& cases) {
    const auto check = [&](Index number) {
      checked_[number] = outline_stages(comm_, experiment_.config_of(number), comm_.size()).results;
      return Status::finished;
    };
    for (const Index number : cases) {
      const Outcome outcome = attempt([&] { return check(number); });
      if (outcome.error.empty()) return;
      observer_.await_all(outcome);
    }
    check(cases.front());
  }

  /// Before any case runs, since a sweep that stops carries on without the flags. The case itself reports any error.
  void discard_case(Index number) {
    const Outcome outcome = attempt([&] {
      const RunConfig config = experiment_.config_of(number);
      bool has_files = false;
      comm_.on_root([&] {
        has_files = std::filesystem::exists(config.output) || std::filesystem::exists(checkpoint_path(config.output));
      });
      if (comm_.any(has_files)) discard_work(job_, config);
      return Status::finished;
    });
    if (!outcome.error.empty()) observer_.await_all(outcome);
  }

  Status run_case(Index number, std::string& stop) {
    const std::string name = experiment_.sweep().describe(number);
    observer_.on_note("Starting " + name);
    const Outcome outcome = attempt([&] {
      const RunConfig config = experiment_.config_of(number);
      const auto checked = checked_.extract(number);
      stop = run_stages(job_, config, checked ? checked.mapped() : outline_stages(comm_, config, comm_.size()).results,
                        cache_);
      return Status::finished;
    });
    if (!outcome.error.empty()) {
      observer_.await_all({outcome.status, name + ": " + outcome.error});
      observer_.on_note("error: " + name + ": " + outcome.error);
      errors_[number] = outcome.error;
    }
    cache_.update(comm_, case_path(experiment_.output(), number));
    return outcome.status;
  }

  void conclude_sweep(const std::vector<Index>& cases, bool is_over) const {
    const std::string path = comparison_path(experiment_.output());
    // The jobs of an array take turns, so the last to end sees every case. Where locks do not reach between nodes, it
    // is enough that each looks again after it has written.
    const OutputLock lock(path, 600);
    Comparison comparison;
    for (std::vector<Index> seen, now = state_of_cases(); now != seen; now = state_of_cases()) {
      seen = now;
      comparison = compare_cases(experiment_, errors_);
      comparison.save(path);
      if (experiment_.wants_report()) save_report(path, report_path(path));
    }
    if (job_.request.only_case && cases.size() == 1) {
      if (is_over && errors_.empty()) observer_.on_result(case_path(experiment_.output(), cases.front()));
    } else if (is_over) {
      observer_.on_comparison(comparison);
    }
    observer_.on_file("Comparison", path);
    if (experiment_.wants_report()) observer_.on_file("Report", report_path(path));
    if (!errors_.empty() && cases.size() > 1)
      observer_.on_note(
          fmt::format("{} of the {} cases failed; the same command tries those again.", errors_.size(), cases.size()));
  }

  /// It changes when a case is finished.
  std::vector<Index> state_of_cases() const {
    std::vector<Index> state;
    for (Index number = 0; number < experiment_.sweep().cases(); ++number) {
      const std::string output = case_path(experiment_.output(), number);
      struct stat status{};
      const bool is_finished = !std::filesystem::exists(checkpoint_path(output)) && stat(output.c_str(), &status) == 0;
      state.push_back(is_finished ? static_cast<Index>(status.st_ino) : -1);
    }
    return state;
  }

  Status announce_stop(const std::string& reason, const std::string& checkpoint) const {
    if (job_.request.expects_progress && !policy_.has_kept_work()) {
      throw std::runtime_error(
          fmt::format("stopped by {} before any new work was done, so the same job would not get on; give it more time "
                      "or more ranks. Earlier work is kept",
                      reason));
    }
    observer_.on_note(fmt::format("Stopped by {}. The work is kept in {}; run the same command{} to carry on.", reason,
                                  is_sweep() ? "the cases' results and checkpoints" : display_path(checkpoint),
                                  job_.request.discards() ? " without --fresh and --redo" : ""));
    return Status::stopped;
  }

  Communicator comm_;
  Observer& observer_;
  Experiment experiment_;
  StopPolicy policy_;
  Job job_;
  StageCache cache_;
  /// Of the case that was checked before the sweep began.
  std::map<Index, Outlines> checked_;
  std::map<Index, std::string> errors_;
};

}  // namespace

Status run_experiment(const Communicator& comm, const RunRequest& request, const RunDescription& description,
                      Observer& observer) {
  Run run(comm, request, description, observer);
  if (!run.has_work()) return Status::finished;  // an array may have more jobs than there are cases
  return run.is_sweep() ? run.run_sweep() : run.run_alone();
}

}  // namespace quinkit
