#pragma once

#include <limits>
#include <unordered_map>

#include "core/error.hpp"
#include "core/text.hpp"
#include "core/unicode.hpp"
#include "io/events/event_log.hpp"

namespace quinkit {

/// Numbers names in the order in which they first come. Spellings with one normal form share a number.
class Numbering {
 public:
  std::int32_t operator()(const std::string& name) {
    if (const auto found = numbers_.find(name); found != numbers_.end()) return found->second;
    const auto [entry, is_new] = numbers_.try_emplace(normal_name(name), count_);
    count_ += is_new ? 1 : 0;
    return entry->first == name ? entry->second : numbers_.emplace(name, entry->second).first->second;
  }

 private:
  std::unordered_map<std::string, std::int32_t> numbers_;
  std::int32_t count_ = 0;
};

/// What the readers of both formats do with an event's texts.
class EventCollector {
 public:
  EventCollector(const std::string& path, const LogFormat& format) : path_(path), format_(format) {}

  bool keeps(std::string_view transition) {
    const std::string word = lowercase(trim(transition));
    const bool is_kept = format_.keeps_all || word == "complete" || (word != "start" && is_missing(word));
    if (!is_kept && left_out_.empty()) left_out_ = transition;
    return is_kept;
  }

  void add(Index line, std::int32_t case_number, const std::string& activity, std::string_view timestamp) {
    if (activity.empty())
      refuse("{}, line {}: the event has no {}; mend it, or set 'activity'", path_, line, in_quotes(format_.activity));
    const ParsedTime time = parse_time(timestamp, format_.time_format);
    if (time.problem != nullptr) {
      refuse("{}, line {}: the event's timestamp {} {}", path_, line,
             in_quotes(trim(timestamp).empty() ? format_.timestamp : timestamp), time.problem);
    }
    if (std::ssize(events_) == std::numeric_limits<std::int32_t>::max())
      refuse("{}: has more than 2^31 events; split it", path_);
    const auto note = [&](Sighting& first) {
      if (first.line == 0) first = {line, std::string(timestamp)};
    };
    if (time.day_first != time.month_first)
      note(!time.month_first ? day_first_ : !time.day_first ? month_first_ : ambiguous_);
    if (time.day_first && time.month_first && time.day_first != time.month_first)
      swapped_.emplace_back(events_.size(), *time.month_first);
    events_.push_back(
        {time.day_first.value_or(time.month_first.value_or(Instant())), case_number, activities_(activity)});
  }

  /// Settles the order of day and month from the dates that can be read in one way only.
  std::vector<Event> finish() {
    if (events_.empty() && !left_out_.empty())
      refuse("{}: no event is complete (one is {}); set 'lifecycle: all'", path_, in_quotes(left_out_));
    if (events_.empty()) refuse("{}: has no events", path_);
    if (day_first_.line > 0 && month_first_.line > 0) {
      refuse("{}, line {}: the timestamp {} has its day first, but {} in line {} its month; mend one", path_,
             day_first_.line, in_quotes(day_first_.text), in_quotes(month_first_.text), month_first_.line);
    }
    if (ambiguous_.line > 0 && day_first_.line == 0 && month_first_.line == 0) {
      refuse(
          "{}, line {}: the timestamp {} is ambiguous, as no date shows whether days or months come first; set "
          "'time_format' to dmy or mdy",
          path_, ambiguous_.line, in_quotes(ambiguous_.text));
    }
    for (std::size_t at = 0; month_first_.line > 0 && at < swapped_.size(); ++at)
      events_[swapped_[at].first].time = swapped_[at].second;
    return std::move(events_);
  }

 private:
  struct Sighting {
    Index line = 0;
    std::string text;
  };

  const std::string& path_;
  const LogFormat& format_;
  std::vector<Event> events_;
  Numbering activities_;
  std::string left_out_;
  Sighting day_first_;
  Sighting month_first_;
  Sighting ambiguous_;
  /// Events whose time is another if months come first.
  std::vector<std::pair<std::size_t, Instant>> swapped_;
};

}  // namespace quinkit
