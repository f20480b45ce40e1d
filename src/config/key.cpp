#include "config/key.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"

namespace quinkit {
namespace {

std::string describe_type(const Key& key) {
  switch (key.type) {
    case Key::Type::truth:
      return "true or false";
    case Key::Type::integer:
      return "a whole number";
    case Key::Type::real:
      return "a number";
    case Key::Type::duration:
      return "a time such as 90s, 10m or 1:30:00";
    case Key::Type::size:
      return "a size such as 500MB or 4GiB";
    case Key::Type::text:
      return "text";
    case Key::Type::path:
      return "a path";
    case Key::Type::column:
      return "a column's name or position";
    case Key::Type::ranges:
      return "[low, high], or a map from names to those";
    case Key::Type::named_texts:
      return "a map from names to text";
    case Key::Type::map:
      if (key.type_name.empty()) return "a map";
      if (key.list) return fmt::format("a list of {}s", key.type_name);
      return fmt::format("a {}{}", key.type_name, key.shorthand.empty() ? " map" : "");
    case Key::Type::choice:
      break;
  }
  return "";
}

}  // namespace

const Key* find_key(const Keys& keys, std::string_view name) {
  const auto found = std::ranges::find(keys, name, &Key::name);
  return found == keys.end() ? nullptr : &*found;
}

Key choice_key(std::string name, std::vector<std::string> choices, std::string help) {
  std::string first = choices.front();
  return {.name = std::move(name),
          .type = Key::Type::choice,
          .help = std::move(help),
          .fallback = std::move(first),
          .choices = std::move(choices)};
}

std::string describe_values(const Key& key) {
  std::string type = describe_type(key);
  if (key.minimum && key.maximum) {
    type += fmt::format(" from {} to {}", *key.minimum, *key.maximum);
  } else if (key.minimum) {
    type += fmt::format(" of at least {}", *key.minimum);
  }
  if (key.list && key.type != Key::Type::map) type += ", or a list of them";
  if (key.type == Key::Type::integer && key.children != nullptr) type += ", or a " + key.type_name;
  std::vector<std::string> options = key.choices;
  if (!type.empty()) options.push_back(type);
  const std::string last = options.back();
  options.pop_back();
  return options.empty() ? last : join(options) + " or " + last;
}

}  // namespace quinkit
