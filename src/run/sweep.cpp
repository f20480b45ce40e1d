#include "run/sweep.hpp"

#include <filesystem>

#include "config/yaml.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace quinkit {
namespace {

void check_path(const Node& key, const Node& root) {
  const std::vector<std::string> parts = split(key.name, '.');
  const bool is_in_stage = parts.size() > 1 && parts[0] == "stages";
  if (key.name != "seed" && !is_in_stage) {
    refuse("{}: sweep: {} cannot be swept; name seed, or a stage's key as in stages.clusters.k", key.origin.place,
           in_quotes(key.name));
  }
  const Node* stages = root.find("stages");
  if (parts.size() <= 2 || stages == nullptr || stages->find(parts[1]) != nullptr) return;
  std::vector<std::string> names;
  names.reserve(stages->children.size());
  for (const Node& stage : stages->children) names.push_back(stage.name);
  refuse("{}: sweep: there is no stage {}; {}", key.origin.place, in_quotes(parts[1]), suggest(parts[1], names));
}

}  // namespace

Sweep::Sweep(const Node& written, const Node& root) {
  if (written.is(Node::Form::null)) return;
  if (!written.is(Node::Form::map))
    refuse("{}: sweep: takes a map from paths to lists, such as {{stages.clusters.k: [5, 10]}}", written.origin.place);
  add(written, "");
  for (const Node& key : keys_.children) {
    check_path(key, root);
    cases_ *= std::ssize(key.children);
    if (cases_ > most_cases) refuse("{}: sweep: may have {} cases; split it", key.origin.place, most_cases);
  }
}

/// A path may be written with dots, or as maps within maps, which is what --set makes of it.
void Sweep::add(const Node& written, const std::string& prefix) {
  for (Node key : written.children) {
    key.name.insert(0, prefix);
    if (key.is(Node::Form::map)) {
      add(key, key.name + ".");
    } else if (!key.is(Node::Form::list) || key.children.empty()) {
      refuse("{}: sweep: {} takes a list of at least one value, such as [1, 2]", key.origin.place, in_quotes(key.name));
    } else if (keys_.find(key.name) != nullptr) {
      refuse("{}: sweep: the key {} is repeated; keep one of them", key.origin.place, in_quotes(key.name));
    } else {
      keys_.children.push_back(std::move(key));
    }
  }
}

std::vector<Node> Sweep::chosen(Index number) const {
  std::vector<Node> values;
  Index stride = cases_;
  for (const Node& key : keys_.children) {
    stride /= std::ssize(key.children);
    values.push_back(key.children[number / stride % std::ssize(key.children)]);
    values.back().name = key.name;
  }
  return values;
}

void Sweep::apply(Index number, Node& root) const {
  for (const Node& value : chosen(number)) set_path(root, value.name, value);
}

std::vector<std::string> Sweep::values(Index number) const {
  std::vector<std::string> texts;
  for (const Node& value : chosen(number))
    texts.push_back(value.is(Node::Form::scalar) ? value.text : to_yaml_line(value));
  return texts;
}

std::string Sweep::describe(Index number) const {
  std::vector<std::string> paths;
  paths.reserve(keys_.children.size());
  for (const Node& key : keys_.children) paths.push_back(key.name);
  std::vector<std::string> settings = short_names(paths);
  const std::vector<std::string> texts = values(number);
  for (std::size_t at = 0; at < texts.size(); ++at) settings[at] += " = " + shortened(texts[at], 40);
  return fmt::format("case {} ({})", number, join(settings));
}

std::string case_path(const std::string& output, Index number) {
  std::filesystem::path path = output;
  return path.replace_extension(fmt::format(".{}{}", number, path.extension().string()));
}

std::string comparison_path(const std::string& output) {
  return std::filesystem::path(output).replace_extension(".sweep.csv");
}

std::vector<std::string> short_names(const std::vector<std::string>& paths) {
  std::vector<std::string> names;
  for (const std::string& path : paths) {
    // Only the stage is dropped, since "dr" or "0" alone would say too little.
    const std::size_t stage = path.starts_with("stages.") ? std::string_view("stages.").size() : 0;
    const std::size_t end = path.find(stage > 0 ? '.' : '/', stage);
    const std::string rest = end == std::string::npos ? path.substr(stage) : path.substr(end + 1);
    const auto ends_alike = [&](const std::string& other) { return other.ends_with(rest); };
    names.push_back(std::ranges::count_if(paths, ends_alike) > 1 ? path.substr(stage) : rest);
  }
  return names;
}

}  // namespace quinkit
