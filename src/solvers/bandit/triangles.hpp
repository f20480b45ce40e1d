#pragma once

// Between symmetric matrices and their packed lower triangles.

#include "solvers/bandit/scoring.hpp"

namespace quinkit::bandit {

/// The mean of a matrix and its transpose.
inline void pack(const double* matrix, Index size, double* into) {
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j <= i; ++j) *into++ = matrix[i * size + j] / 2 + matrix[j * size + i] / 2;
  }
}

inline std::vector<double> packed(std::span<const double> matrices, Index size) {
  const Index count = std::ssize(matrices) / (size * size);
  std::vector<double> triangles(count * triangle(size));
  for (Index at = 0; at < count; ++at) pack(&matrices[at * size * size], size, &triangles[at * triangle(size)]);
  return triangles;
}

inline double entry_of(const double* packed_matrix, Index i, Index j) {
  return packed_matrix[triangle(std::max(i, j)) + std::min(i, j)];
}

}  // namespace quinkit::bandit
