#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace quinkit {

/// Where a value was written.
struct Origin {
  /// Such as "digits.yaml, line 7" or "--set".
  std::string place;
  /// What a relative path there is relative to.
  std::filesystem::path folder;
};

/// A value of a config: nothing, a scalar, a list or a map. Scalars stay text until a key gives them a type.
struct Node {
  enum class Form { null, scalar, list, map };

  Form form = Form::null;
  /// Its key, if it is in a map.
  std::string name;
  std::string text;
  /// A quoted scalar is never a number or a truth value where a name would also do.
  bool quoted = false;
  /// A list's items or a map's entries, in the order written.
  std::vector<Node> children;
  Origin origin;

  bool is(Form wanted) const { return form == wanted; }
  const Node* find(std::string_view key) const;
  Node* find(std::string_view key);
};

/// The key under which `set_path` keeps a scalar that it had to turn into a map, such as the file in `data: x.csv`.
inline constexpr std::string_view shorthand_key = "";

/// Puts `value` at a dotted path, making the maps that lead there. The path may also name an item of a list by its
/// position, or a key with dots in it that is there already.
void set_path(Node& root, std::string_view path, Node value);

}  // namespace quinkit
