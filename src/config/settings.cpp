#include "config/settings.hpp"

#include <algorithm>
#include <utility>

#include "config/scalars.hpp"
#include "config/yaml.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace quinkit {
namespace {

const std::string default_place = "default";

std::string child_path(const std::string& where, std::string_view name) {
  if (where.empty() || name.empty()) return where + std::string(name);
  return fmt::format("{}.{}", where, name);
}

[[noreturn]] void refuse_at(const Node& node, const std::string& where, const std::string& problem) {
  refuse("{}: {}{}{}", node.origin.place, where, where.empty() ? "" : ": ", problem);
}

Node default_of(const Key& key) { return parse_yaml(key.fallback, {default_place}, false); }

void drop_defaults(Node& node) {
  std::erase_if(node.children, [](const Node& child) { return child.origin.place == default_place; });
  for (Node& child : node.children) drop_defaults(child);
}

bool in_range(const Key& key, double value) {
  return value >= key.minimum.value_or(value) && value <= key.maximum.value_or(value);
}

/// The one spelling of a valid scalar.
std::optional<std::string> canonical(const Key& key, const Node& node) {
  switch (key.type) {
    case Key::Type::truth:
      if (const auto value = parse_truth(node.text)) return *value ? "true" : "false";
      break;
    case Key::Type::integer:
      if (const auto value = parse_integer(node.text); value && in_range(key, static_cast<double>(*value))) {
        return std::to_string(*value);
      }
      break;
    case Key::Type::real:
      if (const auto value = parse_real(node.text); value && in_range(key, *value)) return fmt::format("{}", *value);
      break;
    case Key::Type::duration:
      if (parse_duration(node.text)) return node.text;
      break;
    case Key::Type::size:
      if (parse_size(node.text)) return node.text;
      break;
    case Key::Type::path:
      if (!node.text.empty()) return (node.origin.folder / node.text).string();
      break;
    case Key::Type::text:
    case Key::Type::column:
      return node.text;
    case Key::Type::choice:
    case Key::Type::ranges:
    case Key::Type::named_texts:
    case Key::Type::map:
      break;
  }
  return std::nullopt;
}

[[noreturn]] void refuse_value(const Key& key, const Node& node, const std::string& where) {
  std::string written = node.is(Node::Form::null) ? "nothing" : node.is(Node::Form::list) ? "a list" : "a map";
  if (node.is(Node::Form::list) && node.children.empty()) written = "an empty list";
  if (node.is(Node::Form::scalar)) written = in_quotes(node.text);
  const std::string hint = suggest(node.text, key.choices);
  refuse_at(node, where,
            fmt::format("takes {}, not {}{}", describe_values(key), written, hint.ends_with('?') ? "; " + hint : ""));
}

Node resolve_scalar(const Key& key, Node node, const std::string& where) {
  const std::optional<std::string> text = node.is(Node::Form::scalar) ? canonical(key, node) : std::nullopt;
  if (!text) refuse_value(key, node, where);
  node.text = *text;
  // Quotes are kept only where they tell a name from a position or a word, so that they are no change elsewhere.
  node.quoted = node.quoted && key.type == Key::Type::column && (parse_integer(node.text) || node.text == "all");
  return node;
}

Node resolve_range(Node node, const std::string& where) {
  if (!node.is(Node::Form::list) || node.children.size() != 2) refuse_at(node, where, "takes a range such as [0, 1]");
  constexpr double largest = 1e300;
  for (Node& end : node.children)
    end = resolve_scalar({.type = Key::Type::real, .minimum = -largest, .maximum = largest}, end, where);
  if (parse_real(node.children[0].text) > parse_real(node.children[1].text))
    refuse_at(node, where, "has its low end above its high one; swap them");
  return node;
}

Node resolve_map(const Node& written, const Keys& keys, const std::string& where);

Node resolve(const Key& key, Node node, const std::string& where) {
  const bool is_word = node.is(Node::Form::scalar) && std::count(key.choices.begin(), key.choices.end(), node.text) > 0;
  if (is_word) {
    node.quoted = false;
    return node;
  }
  if (key.type == Key::Type::ranges) {
    if (!node.is(Node::Form::map) || node.children.empty()) return resolve_range(node, where);
    for (Node& entry : node.children) entry = resolve_range(entry, child_path(where, entry.name));
    return node;
  }
  if (key.type == Key::Type::named_texts) {
    if (!node.is(Node::Form::map) || node.find(shorthand_key) != nullptr) refuse_value(key, node, where);
    for (Node& entry : node.children) entry = resolve_scalar({}, entry, child_path(where, entry.name));
    return node;
  }
  if (key.stage_keys) return resolve_map(node, key.stage_keys(node, where), where);
  if (key.type == Key::Type::integer && key.children != nullptr && !parse_real(node.text)) {
    Key map = key;
    map.type = Key::Type::map;
    return resolve(map, std::move(node), where);
  }
  if (key.type == Key::Type::map && key.list) {
    if (!node.is(Node::Form::list) || node.children.empty()) refuse_value(key, node, where);
    Key item = key;
    item.list = false;
    for (std::size_t at = 0; at < node.children.size(); ++at)
      node.children[at] = resolve(item, node.children[at], child_path(where, std::to_string(at)));
    return node;
  }
  if (key.type == Key::Type::map) {
    if (!node.is(Node::Form::map)) {
      if (key.shorthand.empty()) refuse_value(key, node, where);
      Node inner = std::exchange(node, Node{.form = Node::Form::map, .name = node.name, .origin = node.origin});
      inner.name = shorthand_key;
      node.children.push_back(std::move(inner));
    }
    if (Node* inner = node.find(shorthand_key)) {
      inner->name = key.shorthand;
      // What --set put beside the shorthand replaces it if it is the same key.
      const auto same = [&](const Node& entry) { return entry.name == key.shorthand; };
      if (key.shorthand.empty() || std::count_if(node.children.begin(), node.children.end(), same) > 1) {
        node.children.erase(node.children.begin());
      }
    }
    return resolve_map(node, *key.children, where);
  }
  if (!key.list || !node.is(Node::Form::list)) return resolve_scalar(key, node, where);
  for (Node& item : node.children) item = resolve_scalar(key, item, where);
  return node;
}

Node resolve_map(const Node& written, const Keys& keys, const std::string& where) {
  std::vector<std::string> names;
  for (const Key& key : keys) names.push_back(key.name);
  if (!written.is(Node::Form::map) || written.find(shorthand_key) != nullptr) {
    refuse_at(written, where, fmt::format("must be a map with keys such as {}", in_quotes(names.front())));
  }
  for (const Node& entry : written.children) {
    if (find_key(keys, entry.name) != nullptr) continue;
    refuse_at(entry, where, fmt::format("unknown key {}; {}", in_quotes(entry.name), suggest(entry.name, names)));
  }
  Node resolved{.form = Node::Form::map, .name = written.name, .origin = written.origin};
  for (const Key& key : keys) {
    const Node* given = written.find(key.name);
    Node value = given != nullptr ? *given : Node{};
    if (value.is(Node::Form::null) && !key.fallback.empty()) value = default_of(key);
    value.name = key.name;
    if (!value.is(Node::Form::null)) {
      resolved.children.push_back(resolve(key, std::move(value), child_path(where, key.name)));
    } else if (key.required) {
      refuse_at(written, where, fmt::format("the key '{}' is missing; it takes {}", key.name, describe_values(key)));
    }
  }
  return resolved;
}

}  // namespace

Settings::Settings(const Node& written, const Keys& keys, std::string where)
    : node_(resolve_map(written, keys, where)), keys_(&keys), where_(std::move(where)) {}

const Node& Settings::at(std::string_view name) const {
  const Node* found = node_.find(real_name(name));
  if (found == nullptr) throw std::logic_error(fmt::format("{} has no value", path_of(name)));
  return *found;
}

std::vector<Node> Settings::items(std::string_view name) const {
  if (!has(name)) return {};
  return is_list(name) ? at(name).children : std::vector{at(name)};
}

bool Settings::given(std::string_view name) const { return has(name) && at(name).origin.place != default_place; }
bool Settings::differs(std::string_view name) const {
  if (!has(name)) return false;
  const Key& key = *find_key(*keys_, real_name(name));
  return key.fallback.empty() || to_yaml(at(name)) != to_yaml(resolve(key, default_of(key), key.name));
}

Node Settings::as_written() const {
  Node written = node_;
  drop_defaults(written);
  return written;
}

Index Settings::integer(std::string_view name) const { return parse_integer(text(name)).value(); }
double Settings::real(std::string_view name) const { return parse_real(text(name)).value(); }
double Settings::seconds(std::string_view name) const { return parse_duration(text(name)).value(); }
Index Settings::bytes(std::string_view name) const { return parse_size(text(name)).value(); }

Settings Settings::map(std::string_view name) const {
  Settings inner;
  inner.node_ = at(name);
  inner.where_ = path_of(name);
  const Key& key = *find_key(*keys_, name);
  inner.keys_ = key.stage_keys ? &key.stage_keys(inner.node_, inner.where_) : key.children;
  return inner;
}

std::vector<std::string> Settings::texts(std::string_view name) const {
  std::vector<std::string> values;
  for (const Node& item : items(name)) values.push_back(item.text);
  return values;
}

std::vector<double> Settings::reals(std::string_view name) const {
  std::vector<double> values;
  for (const Node& item : items(name)) values.push_back(parse_real(item.text).value());
  return values;
}

std::vector<Index> Settings::integers(std::string_view name) const {
  std::vector<Index> values;
  for (const Node& item : items(name)) values.push_back(parse_integer(item.text).value());
  return values;
}

std::vector<ColumnName> Settings::columns(std::string_view name) const {
  std::vector<ColumnName> values;
  for (const Node& item : items(name)) {
    values.push_back({item.text, item.quoted ? std::nullopt : parse_integer(item.text)});
  }
  return values;
}

std::string Settings::path_of(std::string_view name) const { return child_path(where_, real_name(name)); }

Settings Settings::with_alias(std::string asked, std::string real) const {
  Settings copy = *this;
  copy.asked_ = std::move(asked);
  copy.real_ = std::move(real);
  return copy;
}

Settings Settings::without(std::string_view name) const {
  Settings copy = *this;
  std::erase_if(copy.node_.children, [&](const Node& child) { return child.name == name; });
  return copy;
}

void Settings::refuse_key(std::string_view name, const std::string& problem) const {
  refuse_at(given(name) ? at(name) : node_, path_of(name), problem);
}

void Settings::refuse_changed(std::initializer_list<const char*> names, const std::string& problem) const {
  for (const char* name : names) {
    if (differs(name)) refuse_key(name, problem);
  }
}

void Settings::allow_only_if(bool is_allowed, std::initializer_list<const char*> names, std::string_view owner) const {
  if (!is_allowed) refuse_changed(names, fmt::format("is only for {}; remove it", owner));
}

Index Settings::choice_position(std::string_view name) const {
  const std::vector<std::string>& choices = find_key(*keys_, name)->choices;
  return std::ranges::find(choices, text(name)) - choices.begin();
}

bool Settings::has_own_defaults() const {
  return std::ranges::any_of(*keys_, [&](const Key& key) { return key.supplies_defaults && has(key.name); });
}

std::map<std::string, std::string> Settings::given_defaults(bool inherits) const {
  inherits = inherits || has_own_defaults();
  std::map<std::string, std::string> values;
  for (const Key& key : *keys_) {
    if (is_map(key.name) && (key.children != nullptr || key.stage_keys)) {
      for (auto& [path, value] : map(key.name).given_defaults(inherits || key.inherits_defaults))
        values[child_path(key.name, path)] = std::move(value);
    } else if (inherits && key.change == Key::Change::invalidates && given(key.name) && !differs(key.name)) {
      values[key.name] = to_yaml(at(key.name));
    }
  }
  return values;
}

std::map<std::string, std::string> Settings::flatten(Key::Change change) const {
  std::map<std::string, std::string> values;
  for (const Key& key : *keys_) {
    const auto add_inner = [&](Key::Change inner) {
      for (auto& [path, value] : map(key.name).flatten(inner)) values[child_path(key.name, path)] = std::move(value);
    };
    if (key.stage_keys) {
      if (!has(key.name) || change != Key::Change::invalidates) continue;
      add_inner(change);
      add_inner(Key::Change::extends);  // an inner stage's limit changes every value that it gave
    } else if (key.children != nullptr && is_map(key.name)) {
      add_inner(change);
    } else if (has(key.name) && key.change == change) {
      if (differs(key.name) || change == Key::Change::extends) values[key.name] = to_yaml(at(key.name));
    }
  }
  return values;
}

}  // namespace quinkit
