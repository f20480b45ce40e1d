#pragma once

// A zip archive of .npy files, from numpy.savez or scipy.sparse.save_npz.

#include "io/formats/compressed_matrix.hpp"

namespace quinkit {

/// `dataset` may be empty if the file has only one array.
std::unique_ptr<ArrayFile> open_npz(const std::string& path, const std::string& dataset);

/// Nothing if the file is not SciPy's.
std::optional<CompressedMatrix> open_scipy_matrix(const std::string& path);

}  // namespace quinkit
