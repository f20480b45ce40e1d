#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace quinkit {

struct TextNormalization {
  /// Replaces each run of digits by "0".
  bool equates_numbers = false;
  /// Otherwise punctuation is deleted, which joins the words around it. An apostrophe is always deleted.
  bool splits_at_punctuation = true;
};

/// `text` in lower case, without accents or punctuation, and with one space between words. It is a view of `buffer`.
/// Text that is not UTF-8 is returned unchanged.
std::string_view plain_text(std::string_view text, TextNormalization rules, std::string& buffer);

/// Those that Python's str.split knows.
bool is_white_space(std::int32_t character);

}  // namespace quinkit
