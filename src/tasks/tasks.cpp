#include "core/error.hpp"
#include "core/text.hpp"
#include "tasks/bandit/task.hpp"
#include "tasks/determinant/task.hpp"
#include "tasks/evolve/task.hpp"
#include "tasks/kmeans/task.hpp"
#include "tasks/log_features/task.hpp"
#include "tasks/lsh/task.hpp"
#include "tasks/write/task.hpp"

namespace quinkit {

const std::vector<const TaskKind*>& all_tasks() {
  static const std::vector<const TaskKind*> tasks{
      &kmeans::kind(),        &lsh::kind(),         &bandit::kind(),     &log_features::kind(),
      &evolve::kind(kind_of), &determinant::kind(), &write_rows::kind(),
  };
  return tasks;
}

const TaskKind* find_task(std::string_view name) {
  const auto found = std::ranges::find(all_tasks(), name, &TaskKind::name);
  return found == all_tasks().end() ? nullptr : *found;
}

const TaskKind& kind_of(const Node& stage, const std::string& where) {
  const Node* task = stage.find("task");
  if (const TaskKind* kind = task != nullptr ? find_task(task->text) : nullptr) return *kind;
  std::vector<std::string> names;
  for (const TaskKind* kind : all_tasks()) names.push_back(kind->name);
  if (task == nullptr)
    refuse("{}: {}: a stage is a map with the key 'task'; {}", stage.origin.place, where, suggest("", names));
  refuse("{}: {}.task: unknown task {}; {}", task->origin.place, where, in_quotes(task->text),
         suggest(task->text, names));
}

}  // namespace quinkit
