#pragma once

// The determinant by MUMPS.

#include "solvers/determinant/sparse/triplets.hpp"

namespace quinkit::determinant::sparse {

/// fraction·2^exponent. It is 0 for a singular matrix, and with Cholesky for one that is not positive definite.
struct ScaledDeterminant {
  std::complex<double> fraction;
  Index exponent = 0;
  /// Of the matrix with its rows and columns scaled to like sizes.
  double pivot_ratio = 0;
  /// A randomized estimate of the Frobenius norm of the inverse; infinite if the factors did not fit in memory.
  double inverse_norm = INFINITY;
};

struct Request {
  std::string label;
  Method method = Method::lu;
  std::optional<Index> memory;
  /// Moves large entries to the diagonal, and scales by them. MUMPS does so only with all entries on one rank.
  bool matches = false;
};

/// Refuses a matrix whose analysis says that it will not fit. Collective.
template <class T>
ScaledDeterminant factor(const Communicator& comm, Triplets<T>& matrix, const Request& request);

}  // namespace quinkit::determinant::sparse
