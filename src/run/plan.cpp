#include "run/plan.hpp"

#include <filesystem>
#include <set>

#include "config/yaml.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "run/old_records.hpp"
#include "run/results.hpp"
#include "run/revisions.hpp"

namespace quinkit {
namespace {

using Action = PlannedStage::Action;
using Changes = std::vector<std::string>;

std::vector<std::string> paths_of(const std::vector<InputFile>& inputs) {
  std::vector<std::string> paths;
  paths.reserve(inputs.size());
  for (const InputFile& input : inputs) paths.push_back(input.path);
  return paths;
}

[[noreturn]] void refuse_changes(const StageRecord& stored, const Changes& changes) {
  refuse(
      "{}: the stage {} is unfinished, and has changed since: {}. Undo that to carry on, or discard the work with "
      "--redo {} or --fresh",
      stored.file, in_quotes(stored.name), join(changes, "; "), stored.name);
}

void compare_settings(const TextMap& before, const TextMap& now, Changes& changes) {
  TextMap all = before;
  all.erase("seed");  // a stage that has no use for one may have been stored with it
  all.insert(now.begin(), now.end());
  const auto value = [](const TextMap& map, const std::string& key) {
    return map.contains(key) ? map.at(key) : "the default";
  };
  for (const auto& entry : all) {
    const std::string& key = entry.first;
    if (value(before, key) != value(now, key))
      changes.push_back(fmt::format("{} was {} and is now {}", key, value(before, key), value(now, key)));
  }
}

/// Returns whether a limit was raised.
bool compare_limits(const TextMap& before, const TextMap& now, Changes& changes) {
  bool raised = false;
  for (const auto& entry : before) {
    if (!now.contains(entry.first)) changes.push_back(entry.first + " was removed");
  }
  for (const auto& [key, limit] : now) {
    if (!before.contains(key)) changes.push_back(key + " was added");
    if (!before.contains(key) || before.at(key) == limit) continue;
    if (std::stoll(limit) < std::stoll(before.at(key)))
      changes.push_back(fmt::format("{} was lowered from {} to {}", key, before.at(key), limit));
    raised = true;
  }
  return raised;
}

/// Only a file whose stamp does not vouch for it is read for this.
void compare_inputs(const Communicator& comm, const std::vector<InputFile>& before, const std::vector<InputFile>& now,
                    Changes& changes) {
  const auto same_key = [](const InputFile& a, const InputFile& b) { return a.key == b.key; };
  if (!std::equal(before.begin(), before.end(), now.begin(), now.end(), same_key)) {
    changes.push_back(fmt::format("it read {} and now reads {}", counted(std::ssize(before), "file"),
                                  now.size() == before.size() ? "others" : counted(std::ssize(now), "file")));
    return;
  }
  const std::vector<FileStamp> stamps = stamp_files(comm, paths_of(now));
  for (std::size_t i = 0; i < now.size() && changes.size() < 5; ++i) {
    // A task that has not yet read a file to its end sees to its changes itself.
    if (before[i].hash == deferred_hash || before[i].stamp.vouches_for(stamps[i])) continue;
    if (stamps[i].size == before[i].stamp.size &&
        hash_files(comm, {now[i].path}, {stamps[i]}).front() == before[i].hash)
      continue;
    changes.push_back(fmt::format("{} ({}) has other contents", now[i].path, now[i].key));
  }
}

/// Adds the way out to the message of a damaged file.
void reading_earlier_work(const std::string& remedy, const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError& error) {
    refuse("{}. {}", error.what(), remedy);
  }
}

class Planner {
 public:
  Planner(const Communicator& comm, const RunConfig& config, const RunRequest& request, const Reuse& reuse,
          Observer& observer)
      : comm_(comm),
        config_(config),
        reuse_(reuse),
        observer_(observer),
        discarded_(request.redo.begin(), request.redo.end()) {
    if (!request.fresh) read_stored_records();
    std::vector<std::string> names;
    names.reserve(config.stages.size());
    for (const StageConfig& stage : config.stages) names.push_back(stage.name);
    const auto is_configured = [&](const std::string& name) {
      return std::count(names.begin(), names.end(), name) > 0;
    };
    for (const std::string& name : request.redo) {
      if (!is_configured(name) && !stored_.contains(name))
        refuse("--redo: there is no stage {}; {}", in_quotes(name), suggest(name, names));
    }
    for (const auto& [name, record] : stored_) {
      if (!record.finished && !is_configured(name) && !discarded_.contains(name))
        refuse_changes(record, {"it is no longer in the config"});
    }
  }

  std::vector<PlannedStage> plan() {
    for (const StageConfig& stage : config_.stages) {
      const StageInputs inputs = find_inputs(comm_, stage.settings);
      PlannedStage planned{.config = &stage,
                           .reads = inputs.stages,
                           .wanted = {stage.settings.flatten(Key::Change::invalidates),
                                      stage.settings.flatten(Key::Change::extends),
                                      {},
                                      inputs.files},
                           .revisions = get_current_revisions(*stage.kind, inputs)};
      planned.wanted.settings.merge(stage.settings.given_defaults());
      for (const auto& [key, format] : inputs.formats) planned.wanted.settings[key] = format;
      if (stage.kind->draws || inputs.generates) planned.wanted.settings["seed"] = std::to_string(config_.seed);
      for (const auto& read : planned.reads) {
        if (discarded_.contains(read.second)) discarded_.insert(stage.name);
      }
      if (stored_.contains(stage.name) && !discarded_.contains(stage.name)) {
        const StageRecord& stored = stored_.at(stage.name);
        decide(planned, stored, current_settings(stored, old_config_, stage, inputs));
      }
      if (planned.action == Action::compute && !stage.kind->find_damage) borrow(planned);
      if (planned.action == Action::reuse) reused_[stage.name] = planned.stored.value().provenance.identity();
      planned_.push_back(std::move(planned));
    }
    return std::move(planned_);
  }

 private:
  void read_stored_records() {
    const std::string checkpoint = checkpoint_path(config_.output);
    const auto exists = [&](const std::string& path) {
      return comm_.any(comm_.is_root() && std::filesystem::exists(path));
    };
    const std::string path = exists(checkpoint) ? checkpoint : config_.output;
    if (!exists(path)) return;
    reading_earlier_work("Choose another output, or replace it with --fresh", [&] {
      comm_.together([&] {
        for (StageRecord& record : read_records(path)) stored_[record.name] = record;
        if (std::ranges::any_of(stored_, [](const auto& entry) { return entry.second.version == 1; }))
          old_config_ = parse_yaml(read_config(path), {path}, false);
      });
    });
  }

  void compare_upstream(const PlannedStage& stage, const StageRecord& stored, Changes& changes) const {
    for (const auto& [key, name] : stage.reads) {
      if (reused_.contains(name) && reused_.at(name) == value_in(stored.provenance.upstream, key)) continue;
      changes.push_back(fmt::format("it reads the stage {}, whose settings or inputs differ", in_quotes(name)));
    }
  }

  /// Why `stored` must not be reused although its settings and inputs are unchanged; empty if it may be.
  std::string describe_staleness(const PlannedStage& stage, const StageRecord& stored) const {
    if (std::string reason = describe_outdated_revision(stored, stage.revisions); !reason.empty()) return reason;
    if (!stored.finished) return "";
    if (config_.stores_samples) return stored.omits_samples ? "store_samples was false and is now true" : "";
    bool has_samples = false;
    reading_earlier_work(fmt::format("Discard that work with --redo {} or --fresh", stored.name), [&] {
      comm_.together([&] { has_samples = std::ranges::any_of(StoredStage(stored).names(), is_input_sample); });
    });
    return has_samples ? "it contains samples of its input, and store_samples is false" : "";
  }

  void decide(PlannedStage& stage, const StageRecord& stored, const TextMap& settings) const {
    Changes changes;
    compare_settings(settings, stage.wanted.settings, changes);
    const auto& get_default_limits = stage.config->kind->get_default_limits;
    const bool adds_limit = stored.provenance.limits.empty() && !stage.wanted.limits.empty() && get_default_limits;
    const bool raised =
        compare_limits(adds_limit ? get_default_limits(stage.config->settings) : stored.provenance.limits,
                       stage.wanted.limits, changes);
    compare_upstream(stage, stored, changes);
    if (changes.empty())
      compare_inputs(comm_, stored.provenance.inputs, comparable_inputs(stored, stage.wanted.inputs), changes);
    if (const std::string reason = changes.empty() ? describe_staleness(stage, stored) : ""; !reason.empty()) {
      // Recomputing any stage could discard the unfinished one.
      if (std::ranges::all_of(stored_, [](const auto& entry) { return entry.second.finished; })) {
        changes.push_back(reason);
      } else {
        comm_.warn(fmt::format("{}: {}. The checkpoint is completed first; run again to recompute this stage",
                               stored.name, reason));
      }
    }
    if (!changes.empty()) {
      if (!stored.finished) refuse_changes(stored, changes);
      observer_.on_note(fmt::format("{}: will be computed again, since {}", stored.name, join(changes, "; ")));
      return;
    }
    bool has_state = false;
    reading_earlier_work(fmt::format("Discard that work with --redo {} or --fresh", stored.name),
                         [&] { has_state = verified(stored).has_state(); });
    if (const auto& find_damage = stage.config->kind->find_damage; find_damage && stored.finished) {
      if (const std::string damage = find_damage(comm_, config_.view(), stage.config->settings, stored);
          !damage.empty())
        return observer_.on_note(fmt::format("{}: will be run again, since {}", stored.name, damage));
    }
    stage.action = !stored.finished || (raised && has_state) ? Action::resume : Action::reuse;
    stage.stored = stored;
  }

  void borrow(PlannedStage& stage) const {
    Provenance wanted = stage.wanted;
    for (const auto& [key, name] : stage.reads) wanted.upstream[key] = value_in(reused_, name);
    const std::string label = StageCache::label_of(stage.config->name, wanted);
    for (const std::string& file : reuse_.cache.find(comm_, label)) {
      try {
        StageRecord offered;
        comm_.together([&] { offered = find_finished_stage(file, stage.config->name); });
        // Another job may replace its file at any time, so it is the copy that is checked.
        const StageRecord copy = reuse_.copy(offered);
        Changes changes;
        compare_inputs(comm_, copy.provenance.inputs, stage.wanted.inputs, changes);
        if (!changes.empty() || StageCache::label_of(copy.name, copy.provenance) != label ||
            !describe_staleness(stage, copy).empty())
          continue;
        verified(copy);
        stage.action = Action::reuse;
        stage.stored = copy;
        stage.is_borrowed = true;
        return;
      } catch (const std::runtime_error& error) {
        comm_.warn(fmt::format("{} is not taken from another case: {}", stage.config->name, error.what()));
      }
    }
  }

  StoredStage verified(const StageRecord& record) const {
    std::optional<StoredStage> arrays;
    comm_.together([&] { arrays.emplace(record); });
    arrays.value().verify(comm_);
    return std::move(arrays.value());
  }

  const Communicator& comm_;
  const RunConfig& config_;
  const Reuse& reuse_;
  Observer& observer_;
  std::set<std::string> discarded_;
  std::map<std::string, StageRecord> stored_;
  /// The resolved config that they were stored with, if any is of format version 1.
  Node old_config_;
  /// The identity of each planned stage that is reused.
  TextMap reused_;
  std::vector<PlannedStage> planned_;
};

}  // namespace

std::vector<PlannedStage> plan_stages(const Communicator& comm, const RunConfig& config, const RunRequest& request,
                                      const Reuse& reuse, Observer& observer) {
  return Planner(comm, config, request, reuse, observer).plan();
}

void stamp_inputs(const Communicator& comm, PlannedStage& stage) {
  std::vector<InputFile>& inputs = stage.wanted.inputs;
  const std::vector<FileStamp> stamps = stamp_files(comm, paths_of(inputs));
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i].stamp = stamps[i];
}

KnownHashes recorded_hashes(const PlannedStage& stage) {
  KnownHashes known;
  if (!stage.stored) return known;
  const std::vector<InputFile> inputs = comparable_inputs(*stage.stored, stage.wanted.inputs);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const InputFile& before = stage.stored->provenance.inputs[i];
    if (before.hash != deferred_hash && before.stamp.vouches_for(inputs[i].stamp)) known[inputs[i].path] = before.hash;
  }
  return known;
}

void hash_inputs(const Communicator& comm, PlannedStage& stage, const KnownHashes& known) {
  std::vector<InputFile>& inputs = stage.wanted.inputs;
  std::vector<FileStamp> stamps(inputs.size());
  std::ranges::transform(inputs, stamps.begin(), &InputFile::stamp);
  const std::vector<std::uint64_t> hashes = hash_files(comm, paths_of(inputs), stamps, known);
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i].hash = hashes[i];
  comm.on_root([&] {
    for (const InputFile& input : inputs) {
      if (!stamp_of(input.path).matches(input.stamp))
        refuse("{}: changed while it was being read; run again once it is complete", input.path);
    }
  });
  if (!stage.stored) return;
  const std::vector<InputFile> compared = comparable_inputs(*stage.stored, inputs);
  for (std::size_t i = 0; i < compared.size(); ++i) {
    const std::uint64_t before = stage.stored->provenance.inputs[i].hash;
    if (before != compared[i].hash && before != deferred_hash && compared[i].hash != deferred_hash)
      refuse_changes(*stage.stored, {fmt::format("{} ({}) has other contents", compared[i].path, compared[i].key)});
  }
}

}  // namespace quinkit
