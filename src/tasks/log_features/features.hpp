#pragma once

#include <array>
#include <vector>

#include "io/events/event_log.hpp"

namespace quinkit::log_features {

inline constexpr std::array feature_names{"trace_length",      "elapsed_time",         "rework_count",
                                          "unique_activities", "avg_inter_event_time", "log_size_bin",
                                          "activity_entropy",  "variant_ratio"};

using Features = std::array<double, feature_names.size()>;

/// Of the whole log; or with `per_event`, of the log cut off at each event in time order. Each event takes constant
/// time, once they are sorted.
std::vector<Features> features_of(std::vector<Event> events, bool per_event);

}  // namespace quinkit::log_features
