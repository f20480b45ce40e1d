#pragma once

#include <quinkit/kmeans.hpp>

#include "core/array.hpp"
#include "core/option_range.hpp"

namespace quinkit::kmeans {

inline constexpr OptionRange k_range{"k", 1, 1e8};
inline constexpr OptionRange fit_rows_range{"fit_rows", 1};
inline constexpr OptionRange restarts_range{"restarts", 1, 1e4};
inline constexpr OptionRange max_iterations_range{"max_iterations", 1};
inline constexpr OptionRange tolerance_range{"tolerance", 0};

// These throw an OptionError.
/// If there are more clusters than rows to fit on.
void check_cluster_count(Index clusters, Index rows, Index fit_rows);
void check_start(const Shape& start, const Shape& wanted);
/// For sparse rows.
void check_centroid_size(Index clusters, Index features);

}  // namespace quinkit::kmeans
