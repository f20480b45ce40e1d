#pragma once

#include "solvers/determinant/kernel_formula.hpp"

namespace quinkit::determinant {

/// A kernel with its products multiplied out; KernelFormula describes the members.
struct KernelTerms {
  std::vector<KernelFactor> factors;
  std::vector<double> rates;

  /// Its value at distance 0.
  double variance() const;
};

/// Refuses numbers that are out of range, and names the term.
KernelTerms expand_kernel(const KernelMatrix& matrix, Index axes);

}  // namespace quinkit::determinant
