#include "cli/help.hpp"

#include <utility>

#include "cli/schema.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "run/run_config.hpp"

namespace quinkit {
namespace {

struct Topic {
  std::string name;
  std::string help;
  const Keys* keys;
  std::vector<ResultHelp> results;
};

std::vector<Topic> topics() {
  std::vector<Topic> all{{"config", "The keys at the top of a config", &top_level_keys()},
                         {"sources", "A SOURCE is a path, or a map of these keys", &source_keys()}};
  for (const TaskKind* task : all_tasks()) {
    all.push_back({task->name, fmt::format("{}; --max-steps counts each {}", task->help, task->step), &task->keys,
                   task->results});
  }
  return all;
}

/// With the keys of inner maps under dotted names, except those that all sources have, which come first in theirs,
/// and those of lists, which may hold themselves.
Keys flat_keys(const Keys& keys, const std::string& prefix = "") {
  Keys flat;
  for (Key key : keys) {
    key.name.insert(0, prefix);
    flat.push_back(key);
    if (key.children == nullptr || key.list) continue;
    const auto shared = key.type_name.empty() ? 0 : std::ssize(source_keys());
    for (const Key& inner : flat_keys({key.children->begin() + shared, key.children->end()}, key.name + "."))
      flat.push_back(inner);
  }
  return flat;
}

std::string default_of(const Key& key) { return key.required ? "required" : key.fallback; }

std::string entry(const std::string& name, const std::vector<std::string>& paragraphs) {
  constexpr std::size_t indent = 20;
  constexpr std::size_t width = 100;
  std::string text;
  std::string line = "  " + name;
  for (const std::string& paragraph : paragraphs) {
    line.resize(std::max(line.size(), indent - 1), ' ');
    for (const std::string& word : split(paragraph, ' ')) {
      if (line.size() + 1 + word.size() > width) text += std::exchange(line, std::string(indent - 1, ' ')) + "\n";
      line += " " + word;
    }
    text += std::exchange(line, "") + "\n";
  }
  return text;
}

std::string as_text(const Topic& topic) {
  std::string text = fmt::format("{}: {}.\n\nKeys:\n", topic.name, topic.help);
  for (const Key& key : flat_keys(*topic.keys)) {
    const std::string usual = key.required ? "; required" : key.fallback.empty() ? "" : "; default " + key.fallback;
    text += entry(key.name, {describe_values(key) + usual, key.help + "."});
  }
  if (!topic.results.empty()) text += "\nResults:\n";
  for (const ResultHelp& result : topic.results) text += entry(result.name, {result.help + "."});
  return text;
}

std::string table_row(std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = join(split(cell, '|'), "\\|");
  return "| " + join(cells, " | ") + " |\n";
}

std::string as_markdown(const Topic& topic) {
  std::string text =
      fmt::format("\n## {}\n\n{}.\n\n| key | takes | default | meaning |\n|---|---|---|---|\n", topic.name, topic.help);
  for (const Key& key : flat_keys(*topic.keys))
    text += table_row({"`" + key.name + "`", describe_values(key), default_of(key), key.help});
  if (!topic.results.empty()) text += "\n| result | meaning |\n|---|---|\n";
  for (const ResultHelp& result : topic.results) text += table_row({"`" + result.name + "`", result.help});
  return text;
}

}  // namespace

std::string help_on(const std::string& topic) {
  std::vector<std::string> names;
  std::string overview = "quinkit help TOPIC lists keys, defaults and results:\n";
  std::string reference =
      "# Keys and results\n\n`quinkit help reference` writes this page from the keys' declarations.\n";
  for (const Topic& each : topics()) {
    if (each.name == topic || (each.name == "determinant" && topic == "gp")) return as_text(each);
    names.push_back(each.name);
    overview += entry(each.name, {each.help});
    reference += as_markdown(each);
  }
  if (topic.empty())
    return overview + entry("gp", {"Gaussian processes, which are a part of determinant"}) +
           entry("schema", {"A JSON Schema of all keys, for editors"});
  if (topic == "reference") return reference;
  if (topic == "schema") return config_schema();
  refuse("there is no help on {}; {}", in_quotes(topic), suggest(topic, names));
}

}  // namespace quinkit
