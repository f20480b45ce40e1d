#include "core/plain_text.hpp"

#include <utf8proc.h>

#include <array>

#include "core/partition.hpp"

namespace quinkit {
namespace {

/// What each ASCII character becomes; 0 deletes it.
using AsciiTable = std::array<char, 128>;

constexpr AsciiTable make_ascii_table(TextNormalization rules) {
  AsciiTable table{};
  for (char mark = '!'; rules.splits_at_punctuation && mark <= '~'; ++mark) table.at(mark) = mark == '\'' ? 0 : ' ';
  for (char letter = 'a'; letter <= 'z'; ++letter) table.at(letter) = table.at(letter - 'a' + 'A') = letter;
  for (char digit = '0'; digit <= '9'; ++digit) table.at(digit) = rules.equates_numbers ? '0' : digit;
  for (const char blank : std::string_view(" \t\n\v\f\r\x1c\x1d\x1e\x1f")) table.at(blank) = ' ';
  return table;
}

const AsciiTable& get_ascii_table(TextNormalization rules) {
  static constexpr std::array tables{make_ascii_table({false, false}), make_ascii_table({false, true}),
                                     make_ascii_table({true, false}), make_ascii_table({true, true})};
  return tables[2 * int{rules.equates_numbers} + int{rules.splits_at_punctuation}];
}

/// The marks of other scripts, such as the Indian ones, are letters to their readers.
bool is_accent(std::int32_t mark) {
  constexpr Range blocks[] = {{0x300, 0x370}, {0x483, 0x700}, {0x1ab0, 0x1b00}, {0x1dc0, 0x1e00}, {0xfe20, 0xfe30}};
  return std::ranges::any_of(blocks, [&](Range block) { return block.contains(mark); });
}

/// Of a character that is decomposed and small; 0 for nothing.
std::int32_t plain_character(std::int32_t character, TextNormalization rules) {
  if (character < 128) return get_ascii_table(rules)[character];
  if (is_white_space(character)) return ' ';
  // Unicode takes these for letters of their own, but people type them without the stroke.
  constexpr std::u32string_view stroked = U"\u00f8\u0142\u0111\u0127\u0131";
  if (const std::size_t at = stroked.find(character); at != std::u32string_view::npos) return "oldhi"[at];
  const utf8proc_category_t category = utf8proc_category(character);
  if (category == UTF8PROC_CATEGORY_ND && rules.equates_numbers) return '0';
  if (category >= UTF8PROC_CATEGORY_PC && category <= UTF8PROC_CATEGORY_PO)
    return rules.splits_at_punctuation && character != U'\u2019' ? ' ' : 0;  // that is the typographic apostrophe
  return category == UTF8PROC_CATEGORY_MN && is_accent(character) ? 0 : character;
}

}  // namespace

bool is_white_space(std::int32_t character) {
  if (character < 128) return get_ascii_table({.splits_at_punctuation = false})[character] == ' ';
  if (character < 0x1680 || character > 0x3000) return character == 0x85 || character == 0xa0;
  const utf8proc_category_t category = utf8proc_category(character);
  return category == UTF8PROC_CATEGORY_ZS || category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP;
}

std::string_view plain_text(std::string_view text, TextNormalization rules, std::string& buffer) {
  const AsciiTable& plain_ascii = get_ascii_table(rules);
  // Runs of a character up to this one are collapsed.
  const char max_collapsed = rules.equates_numbers ? '0' : ' ';
  constexpr auto options =
      static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
  constexpr Range hangul{0xac00, 0xd7a4};  // which would only be composed again
  std::array<std::int32_t, 32> parts{};
  buffer.resize(text.size() + sizeof parts);
  auto* plain = reinterpret_cast<std::uint8_t*>(buffer.data());
  Index length = 0;
  std::uint8_t last = ' ';
  const auto add_ascii = [&](std::uint8_t letter) {
    plain[length] = letter;
    length += int{letter != 0} & (int{letter != last} | int{letter > max_collapsed});
    last = letter != 0 ? letter : last;
  };
  const auto* at = reinterpret_cast<const std::uint8_t*>(text.data());
  for (const std::uint8_t* const end = at + text.size(); at < end;) {
    if (*at < 128) {
      add_ascii(plain_ascii[*at++]);
      continue;
    }
    const Index bytes = utf8proc_iterate(at, end - at, parts.data());
    if (bytes < 0) return text;
    at += bytes;
    if (const Index needed = length + (end - at) + Index{sizeof parts}; needed > std::ssize(buffer)) {
      buffer.resize(2 * needed);
      plain = reinterpret_cast<std::uint8_t*>(buffer.data());
    }
    const Index count =
        hangul.contains(parts[0]) ? 1 : utf8proc_decompose_char(parts[0], parts.data(), parts.size(), options, nullptr);
    for (Index part = 0; part < count; ++part) {
      const std::int32_t character = plain_character(parts[part], rules);
      if (character < 128) {
        add_ascii(character);
      } else {
        length += utf8proc_encode_char(character, plain + length);
        last = 0;
      }
    }
  }
  return std::string_view(buffer).substr(0, length > 0 && last == ' ' ? length - 1 : length);
}

}  // namespace quinkit
