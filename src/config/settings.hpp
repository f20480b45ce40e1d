#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "config/key.hpp"
#include "config/node.hpp"
#include "core/partition.hpp"

namespace quinkit {

/// A column as the config names it.
struct ColumnName {
  std::string text;
  /// Set if it was written as a number; negative counts from the end.
  std::optional<Index> position;
};

/// A map checked against its keys, with defaults filled in, scalars in one spelling and paths made absolute.
class Settings {
 public:
  /// `where` is the map's dotted path in the config, for messages. `keys` must outlive the settings.
  Settings(const Node& written, const Keys& keys, std::string where);

  bool has(std::string_view name) const { return node_.find(real_name(name)) != nullptr; }
  /// Whether the user wrote it, as opposed to it having a default.
  bool given(std::string_view name) const;
  /// Whether it has a value other than its default.
  bool differs(std::string_view name) const;
  bool is_map(std::string_view name) const { return has(name) && at(name).is(Node::Form::map); }
  bool is_list(std::string_view name) const { return has(name) && at(name).is(Node::Form::list); }
  bool is(std::string_view name, std::string_view word) const { return has(name) && at(name).text == word; }

  const std::string& text(std::string_view name) const { return at(name).text; }
  bool truth(std::string_view name) const { return is(name, "true"); }
  Index integer(std::string_view name) const;
  double real(std::string_view name) const;
  double seconds(std::string_view name) const;
  Index bytes(std::string_view name) const;
  std::optional<Index> optional_integer(std::string_view name) const {
    return has(name) ? std::optional(integer(name)) : std::nullopt;
  }
  std::optional<double> optional_real(std::string_view name) const {
    return has(name) ? std::optional(real(name)) : std::nullopt;
  }
  /// For a key whose words are declared in the order of the enumeration.
  template <class Enumeration>
  Enumeration choice(std::string_view name) const {
    return static_cast<Enumeration>(choice_position(name));
  }
  Settings map(std::string_view name) const;
  /// These give no items for an absent key, and one for a single value.
  std::vector<std::string> texts(std::string_view name) const;
  std::vector<double> reals(std::string_view name) const;
  std::vector<Index> integers(std::string_view name) const;
  std::vector<ColumnName> columns(std::string_view name) const;

  /// A copy in which asking for `asked` gives the key `real`, for a reader that knows it by the first name.
  Settings with_alias(std::string asked, std::string real) const;
  /// A copy in which this key is not set.
  Settings without(std::string_view name) const;

  const Node& node() const { return node_; }
  /// The same without the defaults.
  Node as_written() const;
  const Keys& keys() const { return *keys_; }
  const std::string& where() const { return where_; }
  std::string path_of(std::string_view name) const;
  /// Throws an InputError that starts with the file, the line and the key; an empty name means this map.
  [[noreturn]] void refuse_key(std::string_view name, const std::string& problem) const;
  /// Refuses the first of these keys that differs from its default.
  void refuse_changed(std::initializer_list<const char*> names, const std::string& problem) const;
  void allow_only_if(bool is_allowed, std::initializer_list<const char*> names, std::string_view owner) const;

  /// The values whose change has this bearing, by dotted path from this map. Defaults are left out, except for
  /// limits, so that a key added in a later release is no change to a stored stage.
  std::map<std::string, std::string> flatten(Key::Change change) const;

  /// What `flatten` leaves out but counts all the same: the keys that are given with their general default, where not
  /// giving them would take a model's value.
  std::map<std::string, std::string> given_defaults(bool inherits = false) const;
  /// Whether it names a saved stage that supplies defaults.
  bool has_own_defaults() const;

 private:
  Settings() = default;
  std::string_view real_name(std::string_view name) const { return !name.empty() && name == asked_ ? real_ : name; }
  const Node& at(std::string_view name) const;
  Index choice_position(std::string_view name) const;
  std::vector<Node> items(std::string_view name) const;

  Node node_;
  const Keys* keys_ = nullptr;
  std::string where_;
  std::string asked_;
  std::string real_;
};

}  // namespace quinkit
