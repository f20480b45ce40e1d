#pragma once

// A file that lists a square matrix's entries one by one: Matrix Market, or a sparse matrix in npz or HDF5.

#include "io/formats/matrix_market.hpp"
#include "io/source/dense.hpp"
#include "solvers/determinant/tiling.hpp"

namespace quinkit::determinant {

/// Returns the order.
Index check_square(const std::string& label, const Shape& shape);

/// This rank's.
struct EntryList {
  std::string label;
  std::vector<Index> rows;
  std::vector<Index> columns;
  /// One of these two.
  std::vector<double> real;
  std::vector<std::complex<double>> complex;
};

/// Those of a dense matrix that are not zero.
EntryList list_entries(const Dense& dense);

/// All members that take a communicator are collective.
struct EntryFile {
  /// Nothing if the source is of another kind, or if its keys change its values.
  static std::optional<EntryFile> open(const Communicator& comm, const Source& source);

  /// This rank's tiles, in host memory.
  Array read_tiles(const Communicator& comm, const Tiling& tiling) const;
  EntryList read_list(const Communicator& comm) const;

  Source source;
  /// Set for Matrix Market.
  std::optional<MatrixMarketHeader> header;
  Element element;
  Index order = 0;
  /// With mirror images; at most.
  Index entries = 0;
};

}  // namespace quinkit::determinant
