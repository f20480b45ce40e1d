#include "core/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <utf8proc.h>

#include <cctype>
#include <cmath>
#include <numeric>

namespace quinkit {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

/// `text` with every run of digits padded to one length, so that plain order is natural order.
std::string with_padded_numbers(const std::string& text) {
  constexpr std::size_t width = 24;
  std::string padded;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t digits = std::min(text.find_first_not_of("0123456789", at), text.size()) - at;
    if (digits > 0 && digits < width) padded.append(width - digits, '0');
    const std::size_t taken = std::max<std::size_t>(digits, 1);
    padded.append(text, at, taken);
    at += taken;
  }
  return padded;
}

constexpr std::size_t longest_shown = 60;

/// Between the thousands of a number that has five digits or more before its point.
std::string with_commas(std::string number) {
  const std::size_t first = number.starts_with('-') ? 1 : 0;
  std::size_t end = std::min(number.find_first_not_of("0123456789", first), number.size());
  if (end - first < 5) return number;
  while (end > first + 3) number.insert(end -= 3, ",");
  return number;
}

}  // namespace

std::string_view trim(std::string_view text) {
  const auto is_blank = [](char letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts(1);
  for (const char letter : text) {
    if (letter == separator) {
      parts.emplace_back();
    } else {
      parts.back() += letter;
    }
  }
  return parts;
}

std::string join(const std::vector<std::string>& texts, std::string_view separator) {
  return fmt::to_string(fmt::join(texts, separator));
}

std::string shortened(std::string_view text, std::size_t bytes) {
  std::size_t length = std::min(text.size(), bytes);
  while (length < text.size() && length < bytes + 3 && (text[length] & 0xc0) == 0x80) ++length;  // UTF-8
  return std::string(text.substr(0, length)) + (length < text.size() ? "..." : "");
}

std::string in_quotes(std::string_view text) {
  const std::string brief = shortened(text, longest_shown);
  std::string shown = "'";
  for (std::string_view rest = brief; !rest.empty();) {
    const auto* const bytes = reinterpret_cast<const std::uint8_t*>(rest.data());
    std::int32_t character = 0;
    const auto length = std::max<Index>(1, utf8proc_iterate(bytes, std::ssize(rest), &character));
    if (character < ' ' || character == 0x7f) {
      shown += fmt::format("\\x{:02x}", *bytes);
    } else {
      shown += character == 0xa0 ? "<U+00A0>" : rest.substr(0, length);
    }
    rest.remove_prefix(length);
  }
  return shown + "'";
}

std::string csv_quoted(std::string_view text) { return '"' + join(split(text, '"'), "\"\"") + '"'; }

std::string suggest(std::string_view wrong, const std::vector<std::string>& valid) {
  const std::string sought = lowercase(wrong.substr(0, longest_shown));
  const std::string* nearest = nullptr;
  std::size_t least = std::max<std::size_t>(2, sought.size() / 2) + 1;
  for (const std::string& name : valid) {
    const std::string candidate = lowercase(name.substr(0, longest_shown));
    const bool abbreviated = sought.size() >= 3 && candidate.starts_with(sought);
    const std::size_t distance = abbreviated ? 1 : edit_distance(sought, candidate);
    if (distance < least && distance < std::max(sought.size(), candidate.size())) {
      least = distance;
      nearest = &name;
    }
  }
  if (nearest != nullptr) return fmt::format("did you mean {}?", in_quotes(*nearest));
  if (valid.empty()) return "there are none";
  constexpr std::size_t most_listed = 24;
  std::vector<std::string> listed;
  for (std::size_t i = 0; i < std::min(valid.size(), most_listed); ++i) listed.push_back(in_quotes(valid[i]));
  return fmt::format("choose from {}{}", join(listed), valid.size() > most_listed ? ", ..." : "");
}

bool natural_less(const std::string& a, const std::string& b) {
  return std::pair(with_padded_numbers(a), a) < std::pair(with_padded_numbers(b), b);
}

std::string format_count(Index count) { return with_commas(std::to_string(count)); }

std::string format_real(double value, int digits) {
  std::string text = fmt::format("{:.{}g}", value, digits);
  if (text.find("e+") != std::string::npos && std::abs(value) < 1e15) text = fmt::format("{:.0f}", value);
  return with_commas(text);
}

std::string counted(Index count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

std::string format_bytes(double bytes) {
  for (const char* unit : {"B", "kB", "MB", "GB", "TB"}) {
    if (bytes < 999.5) return fmt::format("{:.3g} {}", bytes, unit);
    bytes /= 1000;
  }
  return fmt::format("{:.3g} PB", bytes);
}

std::string format_seconds(double seconds) {
  if (seconds < 0.9995) return fmt::format("{:.3g} ms", seconds * 1000);
  if (seconds < 100) return fmt::format("{:.3g} s", seconds);
  const long long whole = std::llround(seconds);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string format_shape(const std::vector<Index>& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

}  // namespace quinkit
