#pragma once

// AnnData's layout of an HDF5 file, with a row for each cell; and sparse matrices in HDF5.

#include "io/formats/compressed_matrix.hpp"

namespace quinkit {

/// `dataset` is X if empty. The cells name the rows, and the genes the columns, where those are what they stand for.
std::unique_ptr<ArrayFile> open_h5ad(const std::string& path, const std::string& dataset);

/// Nothing unless `dataset`, or if that is empty the only thing in the file, is a sparse matrix of AnnData or MATLAB.
std::optional<CompressedMatrix> open_hdf5_matrix(const std::string& path, const std::string& dataset);

}  // namespace quinkit
