#pragma once

#include "io/hdf5.hpp"

namespace quinkit {

/// Copies a group's attributes, and all datasets under it with theirs, into an empty group. HDF5's own H5Ocopy crashes
/// when the disk fills up.
void copy_group(hid_t from, hid_t to);

}  // namespace quinkit
