#include "io/sparse/items.hpp"

#include <charconv>
#include <optional>

#include "core/hash.hpp"
#include "core/unicode.hpp"
#include "io/lines.hpp"
#include "io/table/record.hpp"

namespace quinkit {
namespace {

std::optional<std::uint64_t> plain_number(std::string_view item) {
  std::uint64_t number = 0;
  const auto [stop, error] = std::from_chars(item.data(), item.data() + item.size(), number);
  const bool is_plain = error == std::errc() && stop == item.data() + item.size() && (item[0] != '0' || item == "0");
  return is_plain ? std::optional(number) : std::nullopt;
}

std::uint64_t feature_of(std::string_view item, bool normalizes) {
  const auto is_plain = [](char letter) { return static_cast<signed char>(letter) > '.'; };
  if (item.front() > '9' && std::ranges::all_of(item, is_plain)) return hash_text(item);
  if (const std::optional<std::uint64_t> number = plain_number(item)) return *number;
  std::string buffer;
  const std::string_view name = normalizes ? normal_name(item, buffer) : item;
  const std::optional<std::uint64_t> number = name.size() < item.size() ? plain_number(name) : std::nullopt;
  return number ? *number : hash_text(name);
}

/// Passes over the quotes that a spreadsheet puts around an item that holds the separator.
const char* after_quotes(const char* at, const char* end) {
  while (at < end && *at == '"') {
    const char* closing = std::find(at + 1, end, '"');
    if (closing == end) throw RowFault{"a quote is never closed; mend it, or see if the file is cut off"};
    at = closing + 1;
  }
  return at;
}

}  // namespace

void parse_items(std::string_view line, char separator, bool normalizes, ParsedRow& row) {
  const auto is_blank = [](char letter) { return letter == ' ' || letter == '\t' || letter == '\r'; };
  const auto is_separator = [&](char letter) { return separator == ' ' ? is_blank(letter) : letter == separator; };
  const char* const end = line.data() + line.size();
  for (const char* at = line.data(); at < end;) {
    if (is_blank(*at) || *at == separator) {
      ++at;
      continue;
    }
    // Most files are of plain numbers, whose ends need no search of their own.
    std::uint64_t number = 0;
    if (const auto [next, error] = std::from_chars(at, end, number);
        error == std::errc() && *at != '0' && (next == end || is_separator(*next))) {
      row.features.push_back(number);
      at = next;
      continue;
    }
    const char* stop = std::find_if(after_quotes(at, end), end, is_separator);
    const char* last = stop;
    while (is_blank(last[-1])) --last;
    if (last - at < 2 || *at != '"' || last[-1] != '"') {
      row.features.push_back(feature_of({at, last}, normalizes));
    } else if (last - at > 2) {
      row.features.push_back(feature_of(Field{{at + 1, last - 1}, true}.unescaped(), normalizes));
    }
    at = stop;
  }
}

}  // namespace quinkit
