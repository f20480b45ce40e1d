#pragma once

// Numbers as tables spell them.

#include <string_view>

namespace quinkit {

enum class DecimalMark { unknown, point, comma };

struct NumberStyle {
  /// When it is known, the other mark may group thousands.
  DecimalMark mark = DecimalMark::unknown;
  /// Whether "1,234" has a decimal comma when nothing else tells, as it does between semicolons.
  bool prefers_comma = false;
};

struct Cell {
  enum class Kind {
    number,
    /// Empty, NaN, NA and the like.
    missing,
    text,
    /// "1,234" may be a little over one, or over a thousand.
    ambiguous,
  };

  Kind kind = Kind::text;
  double value = 0;
};

Cell parse_cell(std::string_view text, NumberStyle style);

bool is_missing(std::string_view text);

/// What a number shows of its source's decimal mark.
struct Spelling {
  enum class Kind {
    whole,
    /// "4.31" or "1,234.5"
    decimals,
    /// "1.202.500", which shows a decimal comma
    groups,
    /// "4.310", whose own mark may be the decimal one or not
    either,
  };
  Kind kind = Kind::whole;
  DecimalMark mark = DecimalMark::unknown;
};

Spelling spelling_of(std::string_view number);
/// For any text.
Spelling spelling_if_number(std::string_view text);

}  // namespace quinkit
