#pragma once

namespace quinkit {

/// Lets HDF5 read datasets with h5py's LZF compression, for which HDF5 has no filter of its own.
void register_lzf_filter();

}  // namespace quinkit
