#include "tasks/log_features/features.hpp"

#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "core/fixed_point.hpp"

namespace quinkit::log_features {
namespace {

__int128 nanoseconds_between(Instant from, Instant to) {
  return __int128{to.seconds - from.seconds} * 1'000'000'000 + (to.nanoseconds - from.nanoseconds);
}

std::uint64_t pair_of(std::int32_t first, std::int32_t second) {
  return static_cast<std::uint64_t>(first) << 32 | second;
}

/// Running totals over events that come in time order.
class Tally {
 public:
  void add(const Event& event) {
    if (events_++ == 0) start_ = event.time;
    end_ = event.time;
    cases_.resize(std::max<std::size_t>(cases_.size(), event.case_number + 1));
    Case& its = cases_[event.case_number];
    if (its.variant == 0) {
      ++started_;
    } else {
      durations_ += nanoseconds_between(its.last, event.time);
      variants_ -= --cases_in_variant_[its.variant] == 0 ? 1 : 0;
    }
    its.last = event.time;
    const auto [next, is_new] =
        next_variants_.try_emplace(pair_of(its.variant, event.activity), cases_in_variant_.size());
    if (is_new) cases_in_variant_.push_back(0);
    its.variant = next->second;
    variants_ += cases_in_variant_[its.variant]++ == 0 ? 1 : 0;
    done_.insert(pair_of(event.case_number, event.activity));
    count_activity(event.activity);
  }

  Features features() const {
    const auto events = static_cast<double>(events_);
    const auto cases = static_cast<double>(started_);
    const auto durations = static_cast<double>(durations_);
    const auto span = static_cast<double>(nanoseconds_between(start_, end_));
    return {events / cases,
            span > 0 ? durations / cases / span : 0,
            (events - static_cast<double>(done_.size())) / cases,
            static_cast<double>(activities_) / 100,
            durations / std::max(events - cases, 1.0) / 3600e9,
            std::log(cases) / std::log(10000.0),
            activities_ > 1 ? std::log2(events) - weighted_logs_.rounded() / events : 0,
            static_cast<double>(variants_) / cases};
  }

 private:
  struct Case {
    Instant last;
    /// Its activities so far, as a node of a prefix tree whose root is 0.
    std::int32_t variant = 0;
  };

  void count_activity(std::int32_t activity) {
    counts_.resize(std::max<std::size_t>(counts_.size(), activity + 1));
    double& count = counts_[activity];
    if (count > 0) weighted_logs_.add(-count * std::log2(count));
    activities_ += count++ == 0 ? 1 : 0;
    weighted_logs_.add(count * std::log2(count));
  }

  Index events_ = 0;
  Index started_ = 0;
  Index activities_ = 0;
  Index variants_ = 0;
  Instant start_;
  Instant end_;
  __int128 durations_ = 0;
  std::vector<Case> cases_;
  std::unordered_map<std::uint64_t, std::int32_t> next_variants_;
  std::vector<std::int32_t> cases_in_variant_{0};
  /// The pairs of a case and an activity.
  std::unordered_set<std::uint64_t> done_;
  std::vector<double> counts_;
  /// Σ count·log2(count).
  DoubleDouble weighted_logs_;
};

}  // namespace

std::vector<Features> features_of(std::vector<Event> events, bool per_event) {
  std::stable_sort(events.begin(), events.end(), [](const Event& a, const Event& b) { return a.time < b.time; });
  Tally tally;
  std::vector<Features> rows;
  rows.reserve(per_event ? events.size() : 1);
  for (const Event& event : events) {
    tally.add(event);
    if (per_event || &event == &events.back()) rows.push_back(tally.features());
  }
  return rows;
}

}  // namespace quinkit::log_features
