#pragma once

// From rows to tiles. All is collective.

#include "core/device_array.hpp"
#include "core/input.hpp"
#include "solvers/determinant/tiling.hpp"

namespace quinkit::determinant {

/// Gives this rank's tiles in host memory. Rows that were given up go back to the system as they are used, so that the
/// matrix is never in memory twice.
Array distribute_tiles(const Communicator& comm, const Tiling& tiling, Input& matrix);

/// The same for one rank with a GPU, straight into its memory.
template <class T>
DeviceArray<T> upload_tiles(const Communicator& comm, const Tiling& tiling, Input& matrix);

struct Place {
  Index row;
  Index column;
};

/// An entry on or below the diagonal that its mirror image contradicts.
std::optional<Place> find_asymmetry(const Communicator& comm, const Tiling& tiling, const Array& tiles);

}  // namespace quinkit::determinant
