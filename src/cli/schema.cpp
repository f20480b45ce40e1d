#include "cli/schema.hpp"

#include <fmt/format.h>
#include <utility>

#include "config/scalars.hpp"
#include "core/text.hpp"
#include "run/run_config.hpp"

namespace quinkit {
namespace {

using Texts = std::vector<std::string>;
using Type = Key::Type;

std::string quote(const std::string& text) { return fmt::format("{:?}", text); }
std::string reference(const std::string& name) { return fmt::format(R"("$ref": "#/definitions/{}")", name); }
std::string any_of(const Texts& options) { return fmt::format(R"("anyOf": [{{{}}}])", join(options, "}, {")); }

std::string words(Texts choices) {
  std::ranges::transform(choices, choices.begin(), quote);
  return fmt::format(R"("enum": [{}])", join(choices));
}

/// With a line for each member.
std::string object(const Texts& members) { return "{\n  " + join(split(join(members, ",\n"), '\n'), "\n  ") + "\n}"; }

std::string map_of(const Keys& keys, const std::map<std::string, std::string>& special = {});

std::string one_value(const Key& key) {
  std::string limits = key.minimum ? fmt::format(R"(, "minimum": {})", *key.minimum) : "";
  if (key.maximum) limits += fmt::format(R"(, "maximum": {})", *key.maximum);
  // Parsers of YAML 1.1 take 1e6 for text.
  const std::string as_text = R"(, "pattern": "^[-+]?[0-9_.]+([eE][-+]?[0-9]+)?$")";
  switch (key.type) {
    case Type::truth:
      return R"("type": "boolean")";
    case Type::integer:
      return R"("type": ["integer", "string"])" + limits + as_text;
    case Type::real:
      return R"("type": ["number", "string"])" + limits + as_text;
    case Type::ranges:
      return any_of({reference("range"), R"("type": "object", "additionalProperties": {)" + reference("range") + "}"});
    case Type::named_texts:
      return R"("type": "object", "additionalProperties": {"type": "string"})";
    case Type::map:
      if (key.stage_keys) return reference("stage");
      if (key.list) return reference(lowercase(key.type_name));
      return key.children == &source_keys() ? reference("source") : map_of(*key.children);
    default:
      return R"("type": ["string", "number"])";
  }
}

std::string values_of(const Key& key) {
  Texts options;
  if (!key.choices.empty()) options.push_back(words(key.choices));
  const bool is_list_of_maps = key.list && key.type == Type::map;
  if (key.type != Type::choice && !is_list_of_maps) options.push_back(one_value(key));
  if (key.type == Type::integer && key.children == &source_keys()) options.push_back(reference("source"));
  if (key.list) options.push_back(R"("type": "array", "items": {)" + one_value(key) + "}");
  if (!key.shorthand.empty() && !is_list_of_maps) options.push_back(values_of(*find_key(*key.children, key.shorthand)));
  if (!key.required) options.emplace_back(R"("type": "null")");
  return any_of(options);
}

/// `special` has the values of keys whose declaration does not say them.
std::string map_of(const Keys& keys, const std::map<std::string, std::string>& special) {
  Texts properties;
  Texts required;
  for (const Key& key : keys) {
    std::string property = fmt::format(R"({}: {{"description": {}, )", quote(key.name), quote(key.help));
    if (!key.fallback.empty()) {
      const std::optional<double> number = parse_real(key.fallback);
      property += fmt::format(R"("default": {}, )", number                    ? fmt::to_string(*number)
                                                    : key.type == Type::truth ? key.fallback
                                                                              : quote(key.fallback));
    }
    properties.push_back(property + (special.contains(key.name) ? special.at(key.name) : values_of(key)) + "}");
    if (key.required || key.name == "stages") required.push_back(quote(key.name));
  }
  return fmt::format(R"("type": "object", "additionalProperties": false, "required": [{}], "properties": {})",
                     join(required), object(properties));
}

/// Defines the items of each list of maps once, since they may hold such lists again.
void define_items(const Keys& keys, std::map<std::string, std::string>& definitions) {
  for (Key key : keys) {
    if (key.children == nullptr) continue;
    if (const std::string name = lowercase(key.type_name); std::exchange(key.list, false)) {
      if (!definitions.emplace(name, values_of(key)).second) continue;
    }
    define_items(*key.children, definitions);
  }
}

}  // namespace

std::string config_schema() {
  Texts definitions{
      R"("range": {"type": "array", "minItems": 2, "maxItems": 2, "items": {)" + one_value({.type = Type::real}) + "}}",
      R"("source": {)" + map_of(source_keys()) + "}"};
  Texts names;
  Texts by_task;
  std::map<std::string, std::string> items;
  for (const TaskKind* task : all_tasks()) {
    names.push_back(task->name);
    define_items(task->keys, items);
    definitions.push_back(fmt::format("{}: {{{}}}", quote(task->name), map_of(task->keys)));
    by_task.push_back(
        fmt::format(R"({{"if": {{"required": ["task"], "properties": {{"task": {{"const": {}}}}}}}, "then": {{{}}}}})",
                    quote(task->name), reference(task->name)));
  }
  for (const auto& [name, values] : items) definitions.push_back(fmt::format("{}: {{{}}}", quote(name), values));
  definitions.push_back(fmt::format(
      R"("stage": {{"type": "object", "required": ["task"], "properties": {{"task": {{{}}}}}, "allOf": [{}]}})",
      words(names), "\n  " + join(by_task, ",\n  ") + "\n"));
  const std::string top = map_of(
      top_level_keys(),
      {{"stages", R"("type": "object", "minProperties": 1, "additionalProperties": {)" + reference("stage") + "}"},
       {"sweep",
        R"("type": ["object", "null"], "additionalProperties": {"type": ["array", "object"], "minItems": 1})"}});
  return object({R"("$schema": "http://json-schema.org/draft-07/schema#")", R"("title": "A Quinkit config")", top,
                 R"("definitions": )" + object(definitions)}) +
         "\n";
}

}  // namespace quinkit
