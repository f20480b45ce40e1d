#pragma once

// A sparse matrix's entries as MUMPS wants them, and what can be told of the matrix from them alone.

#include <quinkit/determinant.hpp>

#include "core/communicator.hpp"

namespace quinkit::determinant::sparse {

/// This rank's entries, none of them repeated or zero.
template <class T>
struct Triplets {
  Index order = 0;
  /// From 1.
  std::vector<int> rows;
  std::vector<int> columns;
  std::vector<T> values;
  /// If so, only the lower triangle is listed. For complex numbers with Cholesky it stands for Hermitian.
  bool is_symmetric = false;
  bool has_empty_line = false;
  bool has_full_diagonal = true;
  /// The most entries in a row or a column.
  Index longest_line = 0;

  void add(Index row, Index column, T value) {
    if (value == T()) return;
    rows.push_back(static_cast<int>(row + 1));
    columns.push_back(static_cast<int>(column + 1));
    values.push_back(value);
  }
};

/// Refuses entries that are out of range or not finite, and for Cholesky a matrix that is not Hermitian. Collective.
template <class T>
Triplets<T> arrange(const Communicator& comm, SparseMatrix<T> matrix, Method method, const std::string& label);

/// The real symmetric matrix [[A, -B], [B, A]] of a Hermitian A + iB, which has each of its eigenvalues twice.
Triplets<double> as_real(const Triplets<std::complex<double>>& hermitian);

}  // namespace quinkit::determinant::sparse
