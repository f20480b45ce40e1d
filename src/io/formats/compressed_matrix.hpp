#pragma once

// A sparse matrix as three arrays, which is how SciPy, AnnData and MATLAB store one.

#include <optional>

#include "io/formats/array_file.hpp"

namespace quinkit {

struct CompressedMatrix {
  enum class Layout { by_rows, by_columns, coordinates };

  struct Entry {
    Index row;
    Index column;
    double value;
  };

  /// Gives `visit` consecutive parts of these rows with their entries, by row and then in the file's order. Refuses
  /// arrays that contradict each other.
  void read(Range some, const std::function<void(Range, const std::vector<Entry>&)>& visit) const;
  /// Gives `take` the row, the column and the value of each entry in one of so many parts, as they lie in the file.
  void read_part(int parts, int part, const std::function<void(Index, Index, std::complex<double>)>& take) const;
  /// Refuses arrays of the wrong shape.
  void check() const;

  std::string label;
  Layout layout = Layout::by_rows;
  Index rows = 0;
  Index columns = 0;
  std::unique_ptr<ArrayFile> values;
  /// Each entry's column; by columns, its row.
  std::unique_ptr<ArrayFile> inner;
  /// Where each row's or column's entries start; in coordinates, each entry's row.
  std::unique_ptr<ArrayFile> outer;
};

/// Nothing if the format has no such matrices, or this array is dense.
std::optional<CompressedMatrix> open_compressed_matrix(const std::string& path, const std::string& format,
                                                       const std::string& dataset, bool may_be_complex = false);

std::unique_ptr<ArrayFile> as_dense(CompressedMatrix matrix);

}  // namespace quinkit
