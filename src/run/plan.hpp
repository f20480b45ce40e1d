#pragma once

// Decides, before any work, what becomes of the work of earlier runs.

#include <optional>

#include "run/observer.hpp"
#include "run/run_config.hpp"
#include "run/stage_cache.hpp"

namespace quinkit {

struct PlannedStage {
  enum class Action { compute, resume, reuse };

  const StageConfig* config = nullptr;
  Action action = Action::compute;
  /// The earlier stages that it reads, by key.
  TextMap reads;
  /// What it is asked to be now. The inputs' hashes and the upstream identities are filled in when it runs.
  Provenance wanted;
  /// What is stored of it; absent for `compute`.
  std::optional<StageRecord> stored;
  /// It was computed for another case of the sweep.
  bool is_borrowed = false;
  /// The current revisions of its task and readers.
  TextMap revisions;
};

struct Reuse {
  const StageCache& cache;
  /// Makes a copy that belongs to this run. Collective.
  std::function<StageRecord(const StageRecord&)> copy;
};

/// A checkpoint holds all that its run has kept, so the result file counts only when there is none. Refuses to drop
/// unfinished work unless the command says so. Collective.
std::vector<PlannedStage> plan_stages(const Communicator& comm, const RunConfig& config, const RunRequest& request,
                                      const Reuse& reuse, Observer& observer);

/// For a stage that is about to read its inputs. Collective.
void stamp_inputs(const Communicator& comm, PlannedStage& stage);
/// After that, the hashes of a stopped stage whose stamps still vouch for them.
KnownHashes recorded_hashes(const PlannedStage& stage);
/// Once it has. Refuses inputs that have changed since they were stamped, or since its work began. Collective.
void hash_inputs(const Communicator& comm, PlannedStage& stage, const KnownHashes& known);

}  // namespace quinkit
