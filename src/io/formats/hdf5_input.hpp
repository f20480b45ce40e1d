#pragma once

// Finds a dataset in a user's HDF5 file, and the other files that its values lie in.

#include "io/hdf5.hpp"

namespace quinkit {

/// Turns HDF5's errors into a refusal of the file.
void reading_hdf5(const std::string& path, const std::function<void()>& work);

/// Refuses a file that is not HDF5, and says what it is.
h5::Handle open_hdf5_input(const std::string& path);

struct Hdf5Input {
  /// `wanted` may be empty if the file has only one dataset.
  Hdf5Input(const std::string& path, const std::string& wanted);

  h5::Handle file;
  std::string name;
  h5::Handle dataset;
};

/// The files behind a dataset's external links, virtual sources and external storage. Refuses a missing one, which
/// HDF5 would read as zeros.
std::vector<std::string> files_behind(const std::string& path, const std::string& dataset);

}  // namespace quinkit
