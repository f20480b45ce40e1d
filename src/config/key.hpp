#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "config/node.hpp"
#include "core/option_range.hpp"

namespace quinkit {

struct Key;
using Keys = std::vector<Key>;

/// The one declaration of a config key. Validation, `quinkit help` and the reference page all come from it.
struct Key {
  enum class Type {
    truth,
    integer,
    real,
    duration,
    /// Of memory or disk.
    size,
    text,
    path,
    /// A column's name, or its position as an unquoted whole number.
    column,
    /// Only the words in `choices`.
    choice,
    /// `[low, high]`, or a map from names to such lists.
    ranges,
    /// A map from names of the user's choosing to texts.
    named_texts,
    /// A map of `children`.
    map,
  };

  /// How a change of the value bears on work already done.
  enum class Change {
    invalidates,
    /// It is an iteration limit: raising it carries on from the work done.
    extends,
    /// It cannot change the results, or it names an input, which is compared by content.
    harmless,
  };

  std::string name;
  Type type = Type::text;
  std::string help;
  /// As YAML; empty for none.
  std::string fallback;
  bool required = false;
  /// Words that are valid whatever the type.
  std::vector<std::string> choices;
  std::optional<double> minimum;
  std::optional<double> maximum;
  /// Takes a list of values as well as one.
  bool list = false;
  /// For a whole number, they make what is no number a map.
  const Keys* children = nullptr;
  /// The child that a value other than a map stands for, as `data: x.csv` does for `data: {path: x.csv}`.
  std::string shorthand;
  /// What help calls a map that many keys share, such as "SOURCE", in place of listing its children.
  std::string type_name;
  Change change = Change::invalidates;
  /// Its paths or patterns name inputs, known by their content and their file names.
  bool names_files = false;
  /// It names a folder, of which those of these files that are there are inputs.
  std::vector<std::string> files_within;
  /// Its texts start with the name of an earlier stage, as in STAGE/RESULT.
  bool names_stages = false;
  /// It is a path to write to, which each case of a sweep gives its own number.
  bool names_output = false;
  /// It names a saved stage, from which the keys that are not set take their values.
  bool supplies_defaults = false;
  /// It is a source whose keys that are not set take their values from another source of the stage.
  bool inherits_defaults = false;
  /// It is a program and its arguments, some of which may be files.
  bool is_command = false;
  /// For a map that is a whole stage, in place of `children`: the keys of the task that it names.
  std::function<const Keys&(const Node& stage, const std::string& where)> stage_keys;
};

/// Null if there is none.
const Key* find_key(const Keys& keys, std::string_view name);

/// A key with these words for values, the first being the default.
Key choice_key(std::string name, std::vector<std::string> choices, std::string help);

/// The same for a solver's option, whose words are in the order of its enumeration.
template <class Enumeration>
Key choice_key(const std::string& name, const std::vector<std::string>& choices, Enumeration fallback,
               const std::string& help) {
  Key key = choice_key(name, choices, help);
  key.fallback = choices.at(static_cast<std::size_t>(fallback));
  return key;
}

inline Key truth_key(std::string name, bool fallback, std::string help) {
  return {.name = std::move(name),
          .type = Key::Type::truth,
          .help = std::move(help),
          .fallback = fallback ? "true" : "false"};
}

/// A key for a solver's number, with its range and any default.
template <class Number>
Key option_key(OptionRange range, std::optional<Number> fallback, const std::string& help,
               Key::Change change = Key::Change::invalidates) {
  const auto if_finite = [](double end) { return std::isfinite(end) ? std::optional(end) : std::nullopt; };
  return {.name = range.name,
          .type = std::is_integral_v<Number> ? Key::Type::integer : Key::Type::real,
          .help = help,
          .fallback = fallback ? fmt::format("{}", *fallback) : "",
          .minimum = if_finite(range.minimum),
          .maximum = if_finite(range.maximum),
          .change = change};
}

template <class Number>
Key option_key(OptionRange range, Number fallback, const std::string& help,
               Key::Change change = Key::Change::invalidates) {
  return option_key(range, std::optional(fallback), help, change);
}

/// What the key takes, such as "a whole number of at least 1".
std::string describe_values(const Key& key);

}  // namespace quinkit
