#pragma once

#include "tasks/task.hpp"

namespace quinkit::evolve {

const TaskKind& kind(KindOf kind_of);
TaskOutline outline(KindOf kind_of, const OutlineContext& context, const Settings& settings);
std::unique_ptr<Task> load(KindOf kind_of, const SourceContext& context, const Settings& settings);
void illustrate(KindOf kind_of, const page::Findings& found, page::Page& page);

}  // namespace quinkit::evolve
