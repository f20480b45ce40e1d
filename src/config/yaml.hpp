#pragma once

#include <string>

#include "config/node.hpp"

namespace quinkit {

inline constexpr std::size_t largest_config_bytes = std::size_t{4} << 20;

/// Parses one document. Refuses repeated keys and runaway nesting or aliases; follows merge keys (`<<`).
/// With `number_lines`, each value's place is `origin.place` and its line.
Node parse_yaml(const std::string& text, const Origin& origin, bool number_lines);

/// Block style for maps and flow style for lists.
std::string to_yaml(const Node& node);
/// Flow style throughout.
std::string to_yaml_line(const Node& node);

}  // namespace quinkit
