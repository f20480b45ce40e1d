#pragma once

// What the driver asks of a task.

#include <functional>
#include <memory>
#include <quinkit/solver.hpp>
#include <string>
#include <vector>

#include "config/settings.hpp"
#include "core/text.hpp"
#include "io/source/dense.hpp"
#include "io/store/run_file.hpp"

namespace quinkit {

namespace page {
class Findings;
class Page;
}  // namespace page

/// One stage, from when its input is in memory. All ranks make the same calls, and any of them may communicate.
class Task {
 public:
  virtual ~Task() = default;

  /// The work before the first step, which a resumed run repeats.
  virtual void prepare() = 0;
  /// Takes up what `state` gave, found under `state_prefix`; on any number of ranks.
  virtual void restore(const StoredStage& stored) = 0;

  virtual bool has_work() const = 0;
  /// Whether its next step reads input. A task may defer its inputs' hashes until no step does.
  virtual bool is_reading() const { return false; }
  /// A long step calls `pause` now and then, on all ranks. If that throws, or Interrupted is thrown, `state` must
  /// still lead to the same results.
  virtual void step(const Pause& pause) = 0;
  /// False if its next step may be long, and is one call of a library that nothing but the process's end can stop.
  virtual bool can_pause() const { return true; }
  /// Whether `state` may also be called from `pause`, and after a step has thrown an ObjectiveError. It then holds
  /// the finished parts of that step.
  virtual bool keeps_parts_of_steps() const { return false; }
  /// For a task that keeps parts of steps, how many this run has finished.
  virtual Index parts() const { return 0; }
  virtual Progress progress() const = 0;
  /// Global arrays in global order, and nothing that belongs to a rank.
  virtual Arrays state() = 0;
  /// More state, which is written only once: from the first time that there is any, it must not change.
  virtual Arrays settled_state() { return {}; }

  /// The work after the last step, which may be given up like one.
  virtual void conclude(const Pause& pause) = 0;
  virtual Arrays results() = 0;
  /// The answer in a sentence.
  virtual std::string summary() const = 0;
  /// A line "NAME: WORDS" for each part of the answer. A terminal gets the first dozen, and the report all.
  virtual std::vector<std::string> details() const { return {}; }
  /// Whether a higher iteration limit would give it more work, so that its state is worth keeping with its results.
  virtual bool stopped_at_limit() const { return false; }
};

/// What a stage will make and need, from its inputs' headers.
struct TaskOutline {
  Outlines results;
  /// For one rank.
  double bytes = 0;
  /// Set if it may need far more, by what shows only when all rows are read.
  bool is_lower_bound = false;
  /// What it puts in the scratch folder, over all ranks, if it has less memory than `bytes`.
  double scratch_bytes = 0;
  /// Whether it makes do with less even if it puts nothing there.
  bool streams = false;
};

struct OutlineContext {
  const Communicator& comm;
  /// The results of the stages before.
  const Outlines& earlier;
  /// How many ranks to plan for.
  Index ranks = 1;
  const RunView* run = nullptr;
};

struct ResultHelp {
  std::string name;
  std::string help;
};

struct TaskKind {
  std::string name;
  std::string help;
  /// What one step is, as a noun.
  std::string step;
  Keys keys;
  std::vector<ResultHelp> results;
  /// Refuses all that can be found wrong without reading the data. Collective.
  std::function<TaskOutline(const OutlineContext&, const Settings&)> outline;
  /// Reads the inputs. Collective.
  std::function<std::unique_ptr<Task>(const SourceContext&, const Settings&)> load;
  /// Adds the figures of a finished stage to its section of a report. Its file may lack results of later releases.
  std::function<void(const page::Findings&, page::Page&)> illustrate;
  /// Otherwise the seed bears only on generated sources, and cases of a sweep that differ in it share the stage.
  bool draws = true;
  /// For a task that writes files of its own: what is wrong with those of a finished stage, if anything. Collective.
  std::function<std::string(const Communicator&, const RunView&, const Settings&, const StageRecord&)> find_damage;
  /// Raised by each correction that can change a result, so that finished stages of a lower revision are recomputed.
  Index revision = 2;
  /// The iteration limits that apply to a stage which sets none, by key, if the keys have no fixed defaults.
  std::function<TextMap(const Settings&)> get_default_limits;
};

/// Where a tuned stage's results for the best candidate lie among those of the search.
inline const std::string tuned_prefix = "tuned/";

/// The most input rows that a result keeps for its figures.
inline constexpr Index plotted_rows = 2000;

/// Whether the result `name`, which may be that of a tuned stage, has input rows or text. It needs `store_samples`.
inline bool is_input_sample(std::string_view name) {
  constexpr std::string_view names[] = {"sample/values", "sample/points", "sample/targets",  "sample/queries",
                                        "fit/observed",  "fit/column",    "largest/excerpts"};
  return std::ranges::any_of(names, [name](std::string_view each) { return name.ends_with(each); });
}

/// Which code runs; `does` says what it does.
inline Key kernel_key(Kernel fallback, const std::string& does) {
  Key key = choice_key("kernel", {"tuned", "portable"}, fallback, "Which code " + does + "; both give the same bits");
  key.change = Key::Change::harmless;
  return key;
}

/// "iteration 12 of at most 300, inertia 1234"
inline std::string describe_progress(const Progress& progress, const std::string& step) {
  const std::string count =
      fmt::format("{} {} of at most {}", step, format_count(progress.done), format_count(progress.total));
  return progress.done == 0 || progress.detail.empty() ? count : count + ", " + progress.detail;
}

/// Every task's first key.
inline Key task_key() { return {.name = "task", .help = "Which task the stage runs", .required = true}; }

const std::vector<const TaskKind*>& all_tasks();
/// Null if there is none.
const TaskKind* find_task(std::string_view name);
/// The task that a stage names, or a refusal. `where` is the stage's dotted path.
const TaskKind& kind_of(const Node& stage, const std::string& where);
/// For a task that runs others, which it knows only through this.
using KindOf = decltype(&kind_of);

}  // namespace quinkit
