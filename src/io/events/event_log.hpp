#pragma once

// Event logs in XES and CSV, streamed, so that only a few numbers are kept of each event.

#include <string>
#include <vector>

#include "io/events/timestamp.hpp"
#include "io/table/dialect.hpp"

namespace quinkit {

/// Cases and activities are numbered from 0.
struct Event {
  Instant time;
  std::int32_t case_number = 0;
  std::int32_t activity = 0;
};

/// A table need not have this column.
inline constexpr std::string_view usual_transition = "lifecycle:transition";

struct LogFormat {
  /// Columns of a table, or attributes of XES events. In XES a trace is a case.
  std::string case_name;
  std::string activity;
  std::string timestamp;
  std::string transition;
  /// Otherwise events that have a transition other than `complete` are left out.
  bool keeps_all = false;
  TimeFormat time_format = TimeFormat::unknown;
  TableHints table;
};

/// The events in the order of the file. Refuses a log with none.
std::vector<Event> read_xes(const std::string& path, const LogFormat& format);
std::vector<Event> read_csv_log(const std::string& path, const LogFormat& format);
/// Refuses a table that lacks a column, from its header alone.
void check_csv_log(const std::string& path, const LogFormat& format);

}  // namespace quinkit
