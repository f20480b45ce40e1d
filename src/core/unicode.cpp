#include "core/unicode.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <vector>

#include "core/text.hpp"

namespace quinkit {
namespace {

const std::uint8_t* bytes_of(std::string_view text) { return reinterpret_cast<const std::uint8_t*>(text.data()); }

/// Empty if the text is not UTF-8.
std::string mapped(std::string_view text, int options = 0) {
  std::uint8_t* result = nullptr;
  const auto length = utf8proc_map(bytes_of(text), std::ssize(text), &result,
                                   static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | options));
  const std::unique_ptr<std::uint8_t, void (*)(void*)> owner(result, std::free);
  return length < 0 ? std::string() : std::string(result, result + length);
}

constexpr std::uint8_t may_change = 255;

/// For each character of the basic plane, its combining class, or `may_change` if composing may replace it.
std::vector<std::uint8_t> find_combining_classes() {
  std::vector<std::uint8_t> classes(0x10000);
  for (std::int32_t character = 0; character < std::ssize(classes); ++character)
    classes[character] = static_cast<std::uint8_t>(utf8proc_get_property(character)->combining_class);
  for (std::int32_t character = 0; character < std::ssize(classes); ++character) {
    std::array<std::int32_t, 8> parts{};
    const auto count = utf8proc_decompose_char(character, parts.data(), parts.size(), UTF8PROC_DECOMPOSE, nullptr);
    if (parts[0] == character) continue;
    for (Index part = 1; part < count; ++part) {
      if (parts[part] < std::ssize(classes)) classes[parts[part]] = may_change;
    }
    utf8proc_normalize_utf32(parts.data(), count, static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE));
    if (parts[0] != character) classes[character] = may_change;
  }
  return classes;
}

int combining_class(std::int32_t character) {
  static const std::vector<std::uint8_t> classes = find_combining_classes();
  const bool is_symbol = character >= 0x1f000 && character < 0x2f800;  // emoji and rare ideographs never compose
  return character < std::ssize(classes) ? classes[character] : is_symbol ? 0 : may_change;
}

/// Unicode's quick check, which utf8proc lacks. Nearly all text passes, and is spared a far slower composition.
bool is_surely_composed(std::string_view text) {
  const std::uint8_t* const end = bytes_of(text) + text.size();
  int before = 0;
  for (const std::uint8_t* at = bytes_of(text); at < end;) {
    if (*at < 0xcc) {  // all that comes before the first combining mark, U+0300
      before = 0;
      ++at;
      continue;
    }
    std::int32_t character = 0;
    const auto length = utf8proc_iterate(at, end - at, &character);
    if (length < 0) return true;
    const int own = combining_class(character);
    if (own == may_change || (own > 0 && own < before)) return false;
    before = own;
    at += length;
  }
  return true;
}

/// "3.0" is how pandas writes 3 once a column has held a NaN. "1,000" may be a thousand.
std::string_view without_zero_decimals(std::string_view text) {
  const std::size_t mark = text.find_last_not_of('0');
  if (mark == std::string_view::npos || mark == 0) return text;
  const bool is_mark = text[mark] == '.' || (text[mark] == ',' && mark + 1 < text.size() && mark + 4 != text.size());
  return is_mark && text.find_first_not_of("-0123456789") == mark ? text.substr(0, mark) : text;
}

}  // namespace

bool may_combine(std::int32_t character) { return combining_class(character) != 0; }

std::string_view composed(std::string_view text, std::string& buffer) {
  if (is_ascii(text) || is_surely_composed(text)) return text;
  buffer = mapped(text);
  return buffer.empty() ? text : buffer;
}

std::string with_plain_spaces(std::string_view text) {
  if (is_ascii(text)) return std::string(text);
  constexpr std::array<std::string_view, 3> spaces{no_break_space, "\u2007", "\u202f"};
  std::string plain;
  while (!text.empty()) {
    const auto space = std::ranges::find_if(spaces, [&](std::string_view each) { return text.starts_with(each); });
    plain += space == spaces.end() ? text.front() : ' ';
    text.remove_prefix(space == spaces.end() ? 1 : space->size());
  }
  return plain;
}

std::string_view normal_name(std::string_view name, std::string& buffer) {
  if (!is_ascii(name)) name = buffer = with_plain_spaces(composed(name, buffer));
  return without_zero_decimals(trim(name));
}

std::string normal_name(std::string_view name) {
  std::string buffer;
  return std::string(normal_name(name, buffer));
}

std::string folded_name(std::string_view name) {
  const std::string normal = normal_name(name);
  const std::string folded = is_ascii(normal) ? "" : mapped(normal, UTF8PROC_CASEFOLD);
  return folded.empty() ? lowercase(normal) : folded;
}

NamePlaces::NamePlaces(const std::vector<std::string>& names) : size_(std::ssize(names)) {
  for (Index at = 0; at < size_; ++at) places_.emplace(names[at], at);
  for (Index at = 0; at < size_; ++at) places_.emplace(normal_name(names[at]), at);
}

std::optional<Index> NamePlaces::find(const std::string& name) const {
  auto found = places_.find(name);
  if (found == places_.end()) found = places_.find(normal_name(name));
  return found == places_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace quinkit
