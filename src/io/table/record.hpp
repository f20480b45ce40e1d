#pragma once

// Cuts a table's text into records and fields.

#include <string>
#include <string_view>
#include <vector>

#include "core/partition.hpp"

namespace quinkit {

struct Punctuation {
  /// A space stands for any run of spaces and tabs.
  char separator = ',';
  /// '\r' only in files with no '\n'; otherwise a '\r' counts as a blank.
  char line_end = '\n';
};

struct Field {
  /// Without quotes or the blanks around it.
  std::string_view text;
  bool quoted = false;
  /// Whether a backslash escapes its quotes, as in Spark's files.
  bool has_backslash_escapes = false;

  /// With escaped quotes decoded.
  std::string unescaped() const;
};

/// One line, or several if a quoted field holds line ends.
struct Record {
  enum class Kind {
    values,
    empty,
    comment,
    /// A comment that has a table's cells, which only a layout can tell.
    commented_row,
  };

  Kind kind = Kind::empty;
  /// Its length, with the line end.
  Index bytes = 0;
  Index lines = 1;
  /// False if the text ran out before a line end.
  bool ended = false;
  bool quote_left_open = false;
  /// It was given up after `most_fields`.
  bool is_too_wide = false;
};

/// The text of `field`, a view into `record`, with the blanks that are content: all within quotes, or else trailing
/// spaces.
std::string_view get_untrimmed_text(const Field& field, std::string_view record, Punctuation punctuation);

/// The record that `text` starts with. Its fields are put in `fields` if it has values.
Record split_record(std::string_view text, Punctuation punctuation, std::vector<Field>& fields);

/// The same, but a '#' at its start belongs to the first field.
Record split_hashed_record(std::string_view text, Punctuation punctuation, std::vector<Field>& fields);

/// Whether the '#' that a line starts with has no blank after it, as in "#501" or "#ff0000".
bool has_tight_hash(std::string_view line);

/// The same record, faster, when its fields are not needed; `scratch` may be overwritten.
Record measure_record(std::string_view text, Punctuation punctuation, std::vector<Field>& scratch);

/// A longer record is refused, since it is most likely a quote that was never closed.
inline constexpr Index longest_record = Index{64} << 20;
inline constexpr Index most_fields = Index{1} << 22;

inline constexpr const char* doubled_tabs_remedy =
    "; if tabs are doubled to line the columns up, set 'separator: blanks'";

}  // namespace quinkit
