#pragma once

#include "tasks/task.hpp"

namespace quinkit::lsh {

const TaskKind& kind();
TaskOutline outline(const OutlineContext& context, const Settings& settings);
std::unique_ptr<Task> load(const SourceContext& context, const Settings& settings);
void illustrate(const page::Findings& found, page::Page& page);

}  // namespace quinkit::lsh
