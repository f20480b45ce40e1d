#pragma once

#include <quinkit/determinant.hpp>

#include "core/option_range.hpp"
#include "solvers/determinant/tiling.hpp"

namespace quinkit::determinant {

inline constexpr OptionRange block_range{"block", 1};
inline constexpr OptionRange grid_range{"grid", 1, 1e9};
inline constexpr OptionRange length_scale_range{"length_scale", 1e-150};
inline constexpr OptionRange variance_range{"variance", 0};
inline constexpr OptionRange noise_range{"noise", 0};
inline constexpr OptionRange alpha_range{"alpha", 1e-150, 1e150};
inline constexpr OptionRange period_range{"period", 1e-150};

/// How many queries border a kernel matrix at a time. Each round repeats the elimination of the points' own rows.
Index queries_in_round(Index points, Index queries);

Tiling tiling_of(const Options& options, Index size, Index ranks, Index rank, Index further_rows = 0);

/// The same for this rank, with a warning if the grid does not fit.
Tiling choose_tiling(const Communicator& comm, const Options& options, Index size, Index further_rows = 0);

/// The tiles, and the buffers for panels.
double bytes_of(const Tiling& tiling, Element element);

/// A matrix that the caller has put into `tiling.allocate`'s memory, with zeros for padding. Collective.
Solver<Result> start_from_tiles(const Communicator& comm, const Tiling& tiling, Array tiles, const std::string& name,
                                const Options& options);

}  // namespace quinkit::determinant
