#pragma once

#include "tasks/task.hpp"

namespace quinkit::write_rows {

const TaskKind& kind();

TaskOutline outline(const OutlineContext& context, const Settings& settings);
std::unique_ptr<Task> load(const SourceContext& context, const Settings& settings);
std::string find_damage(const Communicator& comm, const RunView& run, const Settings& settings,
                        const StageRecord& record);

}  // namespace quinkit::write_rows
