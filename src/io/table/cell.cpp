#include "io/table/cell.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <string>

#include "core/text.hpp"

namespace quinkit {
namespace {

constexpr std::size_t longest_number = 1024;

std::optional<double> parse_plain(std::string_view text, char decimal_mark) {
  double value = 0;
  const char* const begin = text.data();
  const char* const end = begin + text.size();
  const fast_float::parse_options options(fast_float::chars_format::general, decimal_mark);
  const auto [stop, error] = fast_float::from_chars_advanced(begin, end, value, options);
  // Newer versions of fast_float call an overflow to infinity, or an underflow to zero, out of range.
  if (error == std::errc::invalid_argument || stop != end) return std::nullopt;
  return value;
}

/// Replaces the signs and spaces of typeset numbers, and Fortran's exponent letter.
std::string in_ascii(std::string_view text) {
  constexpr std::pair<std::string_view, char> spellings[] = {{"\u2212", '-'},  {"\u00a0", ' '}, {"\u202f", ' '},
                                                             {"\u2019", '\''}, {"D", 'e'},      {"d", 'e'}};
  std::string plain;
  while (!text.empty()) {
    const auto* found = std::find_if(std::begin(spellings), std::end(spellings),
                                     [&](const auto& spelling) { return text.starts_with(spelling.first); });
    plain += found == std::end(spellings) ? text.front() : found->second;
    text.remove_prefix(found == std::end(spellings) ? 1 : found->first.size());
  }
  plain = trim(plain);
  if (plain.starts_with('+') && !plain.starts_with("+-")) plain.erase(0, 1);
  return plain;
}

/// Takes a number whose thousands, if they are grouped at all, are grouped in threes.
std::optional<double> parse_grouped(std::string text, char decimal_mark) {
  const std::string group_marks{decimal_mark == '.' ? ',' : '.', ' ', '\''};
  const std::size_t first_digit = text.starts_with('-') ? 1 : 0;
  const std::size_t first_mark = text.find_first_of(group_marks);
  if (first_mark != std::string::npos) {
    const char mark = text[first_mark];
    const std::size_t whole_end = std::min(text.find(decimal_mark), text.size());
    if (first_mark > whole_end || text[first_digit] == '0') return std::nullopt;
    const std::vector<std::string> groups = split(text.substr(first_digit, whole_end - first_digit), mark);
    for (const std::string& group : groups) {
      const std::size_t shortest = &group == &groups.front() ? 1 : 3;
      if (group.size() < shortest || group.size() > 3) return std::nullopt;
      if (group.find_first_not_of("0123456789") != std::string::npos) return std::nullopt;
    }
    text.replace(first_digit, whole_end - first_digit, join(groups, ""));
  }
  return parse_plain(text, decimal_mark);
}

Cell number(double value) { return {std::isnan(value) ? Cell::Kind::missing : Cell::Kind::number, value}; }

Cell parse_word(std::string_view text) {
  static const std::set<std::string> missing{"", "na", "n/a", "#n/a", "<na>", "null", "none", "?"};
  const std::string word = lowercase(text);
  if (missing.contains(word)) return {Cell::Kind::missing};
  if (word == "true" || word == "false") return number(word == "true" ? 1 : 0);
  return {Cell::Kind::text};
}

}  // namespace

Cell parse_cell(std::string_view text, NumberStyle style) {
  if (const auto value = parse_plain(text, style.mark == DecimalMark::comma ? ',' : '.')) return number(*value);
  if (text.size() > longest_number) return {Cell::Kind::text};
  const std::string plain = in_ascii(text);
  const auto with_point = style.mark != DecimalMark::comma ? parse_grouped(plain, '.') : std::nullopt;
  const auto with_comma = style.mark != DecimalMark::point ? parse_grouped(plain, ',') : std::nullopt;
  if (with_point && with_comma && plain.contains(',')) {
    return style.prefers_comma ? number(*with_comma) : Cell{Cell::Kind::ambiguous};
  }
  if (with_point) return number(*with_point);
  return with_comma ? number(*with_comma) : parse_word(text);
}

Spelling spelling_of(std::string_view number) {
  const auto is_mark = [](char letter) { return letter == '.' || letter == ','; };
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  const char* const begin = number.data();
  const char* const end = begin + number.size();
  const char* const first = std::find_if(begin, end, is_mark);
  if (first == end) return {};
  const DecimalMark own = *first == '.' ? DecimalMark::point : DecimalMark::comma;
  if (std::any_of(first + 1, end, is_mark)) {
    const DecimalMark other = own == DecimalMark::point ? DecimalMark::comma : DecimalMark::point;
    const bool has_decimals = std::find(first, end, *first == '.' ? ',' : '.') != end;
    return {has_decimals ? Spelling::Kind::decimals : Spelling::Kind::groups, other};
  }
  const char* const digits = std::find_if(begin, first, is_digit);
  const bool may_group = digits < first && first - digits <= 3 && *digits != '0' &&
                         std::find_if_not(first + 1, end, is_digit) == first + 4 &&
                         std::none_of(first + 4, end, is_digit);
  return {may_group ? Spelling::Kind::either : Spelling::Kind::decimals, own};
}

Spelling spelling_if_number(std::string_view text) {
  const Spelling spelling = spelling_of(text);
  if (spelling.kind == Spelling::Kind::whole) return spelling;
  return parse_cell(text, {spelling.mark}).kind == Cell::Kind::number ? spelling : Spelling();
}

bool is_missing(std::string_view text) { return parse_cell(text, {}).kind == Cell::Kind::missing; }

}  // namespace quinkit
