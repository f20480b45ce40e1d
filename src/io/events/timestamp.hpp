#pragma once

// Dates and times as event logs and spreadsheets spell them.

#include <compare>
#include <optional>
#include <string_view>

#include "core/partition.hpp"

namespace quinkit {

/// Since 1970, in UTC.
struct Instant {
  Index seconds = 0;
  Index nanoseconds = 0;

  auto operator<=>(const Instant&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// Which part of a date comes first, or the unit of a plain number.
enum class TimeFormat { unknown, ymd, dmy, mdy, seconds, milliseconds, spreadsheet };

struct ParsedTime {
  /// Both are set, and equal, unless the day and the month could be swapped.
  std::optional<Instant> day_first;
  std::optional<Instant> month_first;
  /// If neither is set, what is wrong and how to mend it.
  const char* problem = nullptr;
};

/// A time with no zone is in UTC.
ParsedTime parse_time(std::string_view text, TimeFormat format);

}  // namespace quinkit
