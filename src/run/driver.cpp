#include "run/driver.hpp"

#include <fmt/format.h>
#include <condition_variable>
#include <thread>

#include <array>
#include <filesystem>
#include <utility>

#include "core/error.hpp"
#include "core/memory.hpp"
#include "core/runtime.hpp"
#include "core/text.hpp"
#include "io/pending_file.hpp"
#include "io/scratch.hpp"
#include "run/output_lock.hpp"
#include "run/results.hpp"
#include "run/run_files.hpp"

namespace quinkit {
namespace {

using Action = PlannedStage::Action;

/// Adds the time that `work` takes, with the device fenced, to `seconds`.
void timed(double& seconds, const std::function<void()>& work) {
  const Stopwatch watch;
  work();
  fence_device();
  seconds += watch.seconds();
}

Arrays as_state(const Arrays& arrays) {
  Arrays state;
  for (const auto& [name, array] : arrays) state[state_prefix + name] = array;
  return state;
}

class Driver {
 public:
  Driver(const Job& job, const RunConfig& config, const Outlines& outlines, RunFiles& files)
      : comm_(job.comm),
        config_(config),
        view_(config.view()),
        outlines_(outlines),
        policy_(job.policy),
        observer_(job.observer),
        abandon_(job.abandon),
        files_(files) {
    view_.discards = job.request.discards();
  }

  /// Returns why it stopped early, or nothing if the stage is finished and stored.
  std::string run_stage(PlannedStage& stage, bool is_last) {
    StageRecord record = stage.stored.value_or(StageRecord{.name = stage.config->name, .revisions = stage.revisions});
    record.finished = false;
    counted_ = comm_.counters();
    if (view_.discards && stage.action == Action::compute) clear_scratch(comm_, scratch_of(view_, record.name));
    std::unique_ptr<Task> task;
    try {
      const Communicator::Interruptible interruptible(comm_);
      task = start(stage, record);
    } catch (const Interrupted&) {
      say(record.name, "stopped while its input was being read");
      return policy_.during_step().stop;
    }
    saved_steps_ = record.steps;
    if (std::string stop = finish(stage, *task, record); !stop.empty()) {
      save_checkpoint(*stage.config, *task, record);
      say(record.name, "stopped at " + record.summary);
      return stop;
    }

    Arrays results;
    timed(record.seconds_write, [&] {
      results = task->results();
      record.omits_samples = !config_.stores_samples &&
                             std::erase_if(results, [](const auto& entry) { return is_input_sample(entry.first); }) > 0;
      if (task->stopped_at_limit()) results.merge(as_state(task->state()));
    });
    record.finished = true;
    record.settled_part.clear();
    record.summary = task->summary();
    record.details = task->details();
    const StageEntry entry = entry_of(record, std::move(results));
    if (is_last) {
      files_.save_result(entry);
    } else {
      const Stopwatch writing;
      files_.save_stage(entry);
      policy_.note_checkpoint(writing.seconds());
    }
    clear_scratch(comm_, scratch_of(view_, record.name));
    return "";
  }

  void say(const std::string& stage, const std::string& text) const { observer_.on_note(stage + ": " + text); }

 private:
  /// Times `work` as computing, but for its transfers to or from a GPU, which go to `apart`.
  void compute(StageRecord& record, double Counters::* transfers, double& apart,
               const std::function<void()>& work) const {
    const double before = comm_.counters().*transfers;
    timed(record.seconds_compute, work);
    const double seconds = comm_.counters().*transfers - before;
    record.seconds_compute -= seconds;
    apart += seconds;
  }

  std::unique_ptr<Task> start(PlannedStage& stage, StageRecord& record) {
    std::unique_ptr<Task> task;
    timed(record.seconds_read, [&] {
      stamp_inputs(comm_, stage);
      hashes_ = recorded_hashes(stage);
      const SourceContext context{.comm = comm_,
                                  .seed = config_.seed,
                                  .earlier_stage = [this](const std::string& name) { return files_.stored(name); },
                                  .outlines = &outlines_,
                                  .version = record.version,
                                  .hashes = &hashes_,
                                  .run = &view_};
      task = stage.config->kind->load(context, stage.config->settings);
      hash_inputs(comm_, stage, hashes_);
      for (const InputFile& input : stage.wanted.inputs) hashes_[input.path] = input.hash;
      comm_.any(false);  // so that no rank counts another's reading as computing
    });
    for (const auto& [key, name] : stage.reads) stage.wanted.upstream[key] = files_.stored(name).provenance.identity();
    record.provenance = stage.wanted;
    compute(record, &Counters::seconds_uploading, record.seconds_read, [&] { task->prepare(); });
    if (stage.action == Action::resume) {
      std::optional<StoredStage> stored;
      comm_.together([&] { stored.emplace(files_.stored(record.name)); });
      const bool was_reading = task->is_reading();
      if (stored->has_state()) timed(record.seconds_read, [&] { task->restore(*stored); });
      if (was_reading && !task->is_reading()) settle_inputs(stage, record);
      say(record.name, fmt::format("carries on after {}", counted(record.steps, stage.config->kind->step)));
    }
    return task;
  }

  /// Once a task's steps have read its inputs, and found the hashes that it deferred.
  void settle_inputs(PlannedStage& stage, StageRecord& record) const {
    hash_inputs(comm_, stage, hashes_);
    record.provenance = stage.wanted;
  }

  /// Abandons the run if it must stop while this lives.
  std::jthread watch_for_stop(const std::string& stage) const {
    return std::jthread([this, stage](const std::stop_token& done) {
      std::mutex mutex;
      std::unique_lock lock(mutex);
      std::condition_variable_any sleeper;
      while (!done.stop_requested() && !policy_.is_due())
        sleeper.wait_for(lock, done, std::chrono::milliseconds(20), [] { return false; });
      if (done.stop_requested()) return;
      say(stage, "this step cannot be saved, so the next run repeats it");
      abandon_(policy_.own_reason(), checkpoint_path(config_.output));
    });
  }

  /// Takes the steps that are left and concludes, or returns why not.
  std::string finish(PlannedStage& planned, Task& task, StageRecord& record) {
    const StageConfig& stage = *planned.config;
    const std::function<void(const Task&)> show_progress = observer_.watch(stage.name, stage.kind->step);
    const Pause pause = [&] {
      const StopPolicy::Verdict verdict = policy_.during_step();
      if (!verdict.stop.empty()) throw Interrupted{};
      if (verdict.checkpoint && task.keeps_parts_of_steps()) save_checkpoint(stage, task, record);
    };
    try {
      while (task.has_work()) {
        const StopPolicy::Verdict verdict = policy_.before_step(task.keeps_parts_of_steps());
        if (!verdict.stop.empty()) return verdict.stop;
        if (verdict.checkpoint || !task.can_pause()) save_checkpoint(stage, task, record);
        std::jthread watchdog = task.can_pause() ? std::jthread() : watch_for_stop(record.name);
        double seconds = 0;
        const bool was_reading = task.is_reading();
        timed(seconds, [&] { task.step(pause); });
        watchdog = {};
        (was_reading ? record.seconds_read : record.seconds_compute) += seconds;
        if (was_reading && !task.is_reading()) settle_inputs(planned, record);
        ++record.steps;
        policy_.note_step(seconds);
        show_progress(task);
      }
      compute(record, &Counters::seconds_downloading, record.seconds_write, [&] { task.conclude(pause); });
    } catch (const Interrupted&) {
      return policy_.during_step().stop;
    } catch (const ObjectiveError& failure) {
      keep_work_and_fail(stage, task, record, failure);
    } catch (const ScratchError& failure) {
      keep_work_and_fail(stage, task, record, failure);
    }
    return "";
  }

  [[noreturn]] void keep_work_and_fail(const StageConfig& stage, Task& task, StageRecord& record,
                                       const std::exception& failure) {
    std::string kept = "The work is kept in " + display_path(checkpoint_path(config_.output));
    try {
      save_checkpoint(stage, task, record);
    } catch (const std::runtime_error& error) {
      kept = fmt::format("What was saved before is kept, but {}", error.what());
    }
    throw std::runtime_error(fmt::format("{}: {}. {}", stage.name, failure.what(), kept));
  }

  void save_checkpoint(const StageConfig& stage, Task& task, StageRecord& record) {
    record.summary = describe_progress(task.progress(), stage.kind->step);
    record.details.clear();
    double seconds = 0;
    timed(seconds, [&] {
      if (Arrays settled = record.settled_part.empty() ? task.settled_state() : Arrays(); !settled.empty())
        files_.save_settled(record, as_state(settled));
      files_.save_checkpoint(entry_of(record, as_state(task.state())));
    });
    record.seconds_write += seconds;
    policy_.note_checkpoint(seconds);
    if (record.steps > saved_steps_ || task.parts() > 0) policy_.note_kept_work();
  }

  /// With the largest of the ranks' numbers.
  StageEntry entry_of(StageRecord record, Arrays arrays) const {
    const Counters& now = comm_.counters();
    std::array numbers{record.seconds_read,
                       record.seconds_compute,
                       record.seconds_write,
                       static_cast<double>(now.messages - counted_.messages),
                       static_cast<double>(now.bytes - counted_.bytes),
                       now.seconds_communicating - counted_.seconds_communicating,
                       static_cast<double>(peak_host_bytes())};
    comm_.max(numbers);
    record.seconds_read = numbers[0];
    record.seconds_compute = numbers[1];
    record.seconds_write = numbers[2];
    record.traffic.messages += static_cast<Index>(numbers[3]);
    record.traffic.bytes += static_cast<Index>(numbers[4]);
    record.traffic.seconds += numbers[5];
    record.peak_bytes = std::max(record.peak_bytes, static_cast<Index>(numbers[6]));
    return {std::move(record), StageEntry::Content::arrays, std::move(arrays)};
  }

  const Communicator& comm_;
  const RunConfig& config_;
  RunView view_;
  const Outlines& outlines_;
  StopPolicy& policy_;
  Observer& observer_;
  std::function<void(const std::string&, const std::string&)> abandon_;
  RunFiles& files_;
  /// The process's traffic, and the stage's steps, when this run took it up.
  Counters counted_;
  Index saved_steps_ = 0;
  KnownHashes hashes_;
};

/// Whether the result file already is what this run would write.
bool is_up_to_date(const Communicator& comm, const RunConfig& config, const std::vector<PlannedStage>& stages) {
  bool same = false;
  comm.on_root([&] {
    same =
        std::all_of(stages.begin(), stages.end(),
                    [&](const PlannedStage& stage) { return stage.stored && stage.stored->file == config.output; }) &&
        read_config(config.output) == config.resolved;
  });
  return comm.any(same);
}

/// Also clears away what a killed job has left half written.
void lock_output(const Job& job, const std::string& output, std::optional<OutputLock>& lock) {
  const Communicator& comm = job.comm;
  comm.on_root([&] {
    lock.emplace(output);
    if (lock->was_left_behind()) remove_temporaries({output, checkpoint_path(output)});
  });
}

RunFiles files_for(const Job& job, const RunConfig& config) {
  RunDescription description = job.description;
  description.texts["config"] = config.resolved;
  description.texts["config_file"] = std::filesystem::absolute(job.request.config);
  return {job.comm, config.output, description};
}

std::string run_plan(const Job& job, const RunConfig& config, const Outlines& outlines,
                     std::vector<PlannedStage>& stages, RunFiles& files) {
  const Communicator& comm = job.comm;
  Driver driver(job, config, outlines, files);

  const auto has_work = [](const PlannedStage& stage) { return stage.action != Action::reuse; };
  for (auto stage = stages.begin(); stage != stages.end(); ++stage) {
    if (!has_work(*stage)) {
      driver.say(stage->config->name, stage->is_borrowed ? "is the same as in another case, so it is reused"
                                                         : "is finished and unchanged, so it is reused");
      continue;
    }
    // After a stage the files are current, so a stop need not wait for the next one's input to be read.
    std::string stop = job.policy.before_stage();
    if (stop.empty()) stop = driver.run_stage(*stage, std::none_of(stage + 1, stages.end(), has_work));
    if (!stop.empty()) {
      if (!files.has_written() &&
          (job.request.discards() || stage->action != Action::resume || stage->stored.value().finished))
        files.save_checkpoint(std::nullopt);
      comm.together([&] { files.list_saved_stages(); });
      return stop;
    }
    job.policy.note_stage();
  }
  if (std::ranges::any_of(stages, has_work)) return "";
  if (is_up_to_date(comm, config, stages)) {
    files.remove_checkpoint();  // of which a kill may have left the parts
  } else {
    files.save_result(std::nullopt);
  }
  return "";
}

}  // namespace

void discard_work(Job& job, const RunConfig& config) {
  std::optional<OutputLock> lock;
  lock_output(job, config.output, lock);
  RunFiles files = files_for(job, config);
  files.take_up(plan_stages(job.comm, config, job.request, {StageCache(), {}}, job.observer));
  if (job.request.fresh) clear_scratch(job.comm, config.scratch);
  files.save_checkpoint(std::nullopt);
}

std::string run_stages(Job& job, const RunConfig& config, const Outlines& outlines, const StageCache& cache) {
  const Communicator& comm = job.comm;
  std::optional<OutputLock> lock;
  lock_output(job, config.output, lock);
  RunFiles files = files_for(job, config);
  const bool discards = job.request.discards();
  std::vector<PlannedStage> stages;
  try {
    // Planning may hash inputs and verify results. What is discarded must first be gone from the checkpoint.
    std::optional<Communicator::Interruptible> interruptible;
    if (!discards) interruptible.emplace(comm);
    stages = plan_stages(comm, config, job.request,
                         {cache, [&](const StageRecord& record) { return files.copy_to_part(record); }}, job.observer);
  } catch (const Interrupted&) {
    return job.policy.during_step().stop;
  }
  files.take_up(stages);
  try {
    std::string stop = run_plan(job, config, outlines, stages, files);
    if (stop.empty()) clear_scratch(comm, config.scratch);
    return stop;
  } catch (const InputError&) {
    files.list_saved_stages();
    throw;
  }
}

}  // namespace quinkit
