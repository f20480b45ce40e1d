#include "io/source/categories.hpp"

#include "config/scalars.hpp"
#include "config/yaml.hpp"
#include "core/error.hpp"
#include "core/threads.hpp"
#include "core/unicode.hpp"
#include "io/source/reading.hpp"
#include "io/table/cell.hpp"

namespace quinkit {
namespace {

constexpr std::size_t most_categories = 100'000;

/// The key's list, with these columns added.
std::string yaml_for(const Settings& source, const char* key, const Columns& columns,
                     const std::vector<Index>& positions) {
  Node list{.form = Node::Form::list};
  if (const Node* const given = source.node().find(key))
    list.children = given->is(Node::Form::list) ? given->children : std::vector{*given};
  for (const Index position : positions) {
    const bool has_name = !columns.names.empty() && !columns.names[position].empty();
    const std::string text = has_name ? columns.names[position] : std::to_string(position);
    list.children.push_back({.form = Node::Form::scalar, .text = text, .quoted = has_name && parse_integer(text)});
  }
  return fmt::format("{}: {}", key, to_yaml_line(list));
}

}  // namespace

void check_name(std::string_view name, const std::function<std::string()>& place) {
  if (name.size() > longest_name)
    refuse("{}: a key or category may have {} bytes, and this has {}", place(), longest_name, name.size());
  check_utf8(name, place);
}

CategorySurvey::CategorySurvey() : seen_(thread_count()) {}

void CategorySurvey::add(Index column, const std::string& name, int thread, const std::function<std::string()>& place) {
  std::set<std::string>& found = seen_[thread][column];
  if (found.size() > most_categories + 1 || found.contains(name)) return;
  check_name(name, place);
  found.insert(normal_name(name));
}

std::vector<std::vector<std::string>> CategorySurvey::settle(const Communicator& comm, const Source& source,
                                                             const Selection& selection) {
  constexpr std::size_t many = 100;
  const auto is_number = [](const std::string& name) { return parse_cell(name, {}).kind != Cell::Kind::text; };
  std::vector<std::vector<std::string>> categories(selection.chosen.count);
  for (Index column = 0; column < selection.chosen.count; ++column) {
    if (!selection.categorical[column]) continue;
    std::set<std::string> local;
    for (auto& some : seen_) local.merge(some[column]);
    std::vector<std::string>& all = categories[column] = comm.union_of({local.begin(), local.end()});
    std::erase(all, "");
    const std::string name = fmt::format("{}: column {}", source.label(), selection.chosen.describe(column));
    if (all.empty() || all.size() > most_categories)
      refuse("{} must have from 1 to {} categories; drop it", name, most_categories);
    if (all.size() <= many) continue;
    if (source.settings.is("categorical", "all") && std::ranges::all_of(all, is_number)) {
      comm.warn(fmt::format(
          "{} holds numbers, and 'categorical: all' turns it into {} columns; 'categorical: auto' keeps it as one",
          name, all.size()));
    } else if (selection.is_automatic) {
      comm.warn(fmt::format("{} becomes {} columns; if it names the rows make it the 'key', or else 'drop' it", name,
                            all.size()));
    }
  }
  return categories;
}

void warn_of_unknown_categories(const Communicator& comm, const Source& source, Index cells) {
  if (const Index unknown = comm.total(cells); unknown > 0) {
    comm.warn(fmt::format("{}: the model has not seen the category of {}, so none is set there", source.label(),
                          counted(unknown, "cell")));
  }
}

std::string remedy_for_text(const Settings& source, const Columns& columns, const std::vector<Index>& positions) {
  constexpr std::size_t most_listed = 200;
  const std::string encoded =
      positions.size() > most_listed ? "categorical: auto" : yaml_for(source, "categorical", columns, positions);
  const bool can_drop = !source.has("columns") && positions.size() <= most_listed;
  return fmt::format(
      "{} of {} {} text. To encode {} one-hot, add\n    {}\n  or to leave {} out, {}",
      counted(std::ssize(positions), "column"), source.where(), positions.size() == 1 ? "holds" : "hold",
      positions.size() == 1 ? "it" : "them", encoded, positions.size() == 1 ? "it" : "them",
      can_drop ? "add\n    " + yaml_for(source, "drop", columns, positions) : "choose others with 'columns'");
}

}  // namespace quinkit
