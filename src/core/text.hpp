#pragma once

// Small helpers for messages and names.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/partition.hpp"

namespace quinkit {

using TextMap = std::map<std::string, std::string>;

/// Empty if the map has none.
inline std::string value_in(const TextMap& map, const std::string& key) {
  const auto found = map.find(key);
  return found == map.end() ? "" : found->second;
}

std::string_view trim(std::string_view text);
/// ASCII letters only.
std::string lowercase(std::string_view text);
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& texts, std::string_view separator = ", ");

/// With "..." in place of what lies past about this many bytes.
std::string shortened(std::string_view text, std::size_t bytes);
/// A user's text in quotes, shortened. Control characters, no-break spaces and bytes that are not UTF-8 are spelled
/// out.
std::string in_quotes(std::string_view text);
/// In double quotes, with its own doubled.
std::string csv_quoted(std::string_view text);

/// "did you mean 'x'?" if one of `valid` is near `wrong`, or else a list of them.
std::string suggest(std::string_view wrong, const std::vector<std::string>& valid);

/// Orders runs of digits by their value, so that "part2" comes before "part10".
bool natural_less(const std::string& a, const std::string& b);

/// For people to read: "10,430".
std::string format_count(Index count);
/// With so many significant digits, but a whole part is written out: 10,430 and not 1.043e+04.
std::string format_real(double value, int digits);
/// "1 row", "20,000 rows".
std::string counted(Index count, std::string_view noun);
std::string format_bytes(double bytes);
std::string format_seconds(double seconds);
std::string format_shape(const std::vector<Index>& shape);

}  // namespace quinkit
