#pragma once
#include <quinkit/determinant.hpp>

#include "solvers/determinant/scalar.hpp"

namespace quinkit::determinant {

struct Pivot {
  /// The row that was swapped with the pivot's own.
  Index row;
  /// For Cholesky the square of L's diagonal entry, which is the pivot that elimination would meet.
  Complex value;
};

}  // namespace quinkit::determinant
