#pragma once

#include "tasks/task.hpp"

namespace quinkit::kmeans {

const TaskKind& kind();
std::unique_ptr<Task> load(const SourceContext& context, const Settings& settings);
void illustrate(const page::Findings& found, page::Page& page);

}  // namespace quinkit::kmeans
