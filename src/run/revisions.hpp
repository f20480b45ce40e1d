#pragma once

// A correction to a task or a reader raises its revision, so that results which it may have changed are recomputed.

#include "io/source/stage_inputs.hpp"
#include "tasks/task.hpp"

namespace quinkit {

/// The current revisions of a stage's task and of the readers of its inputs, by name.
TextMap get_current_revisions(const TaskKind& kind, const StageInputs& inputs);

/// Describes the first revision in `current` that is higher than the stored stage's; empty if there is none.
std::string describe_outdated_revision(const StageRecord& stored, const TextMap& current);

}  // namespace quinkit
