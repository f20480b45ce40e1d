#pragma once

// What all solvers of determinants say of a matrix that they cannot take, or cannot vouch for.

#include "core/communicator.hpp"
#include "core/error.hpp"
#include "solvers/determinant/scalar.hpp"

namespace quinkit::determinant {

/// Below this pivot ratio, rounding may have made up the smallest pivot altogether.
template <class T>
double doubtful_ratio(Index order) {
  return 8 * static_cast<double>(order) * std::numeric_limits<RealOf<T>>::epsilon();
}

inline void warn_of_doubt(const Communicator& comm, const std::string& label, double pivot_ratio) {
  comm.warn(fmt::format("{}: pivot_ratio is {:.2g}, so the value is doubtful unless the matrix is merely badly scaled",
                        label, pivot_ratio));
}

[[noreturn]] inline void refuse_asymmetry(const std::string& label, Index row, Index column) {
  refuse("{0}: is not symmetric (or Hermitian): the entries ({1}, {2}) and ({2}, {1}) do not match; use method: lu",
         label, row, column);
}

[[noreturn]] inline void refuse_not_positive(const std::string& label, Index pivot) {
  refuse("{}: is not positive definite: pivot {} is not positive; use method: lu, or for a kernel add noise", label,
         pivot);
}

[[noreturn]] inline void refuse_overflow(const std::string& label) {
  refuse("{}: its entries overflowed during elimination; scale it down, or use precision: float64", label);
}

}  // namespace quinkit::determinant
