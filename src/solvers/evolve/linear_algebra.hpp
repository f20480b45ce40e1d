#pragma once

// Dense row-major matrices on the host. The bits depend on the sizes, and not on the threads.

#include <vector>

#include "core/partition.hpp"

namespace quinkit::evolve {

/// c [rows, columns] = a·b, where b is [depth, columns]; a is [rows, depth], or the transpose of that.
struct Product {
  const double* a;
  bool is_transposed;
  const double* b;
  double* c;
  Index rows;
  Index depth;
  Index columns;
};

void multiply_on_host(const Product& product);

/// Sets `upper` so that upperᵀ·upper is the matrix, or returns false if that is not positive definite.
bool cholesky(const std::vector<double>& matrix, Index order, std::vector<double>& upper);

/// The square R of a matrix's QR decomposition.
std::vector<double> triangular_factor(const std::vector<double>& matrix, Index columns);

/// The x that minimises |A·x − b|, from the triangular factor of [A b].
std::vector<double> least_squares_solution(const std::vector<double>& factor, Index columns);

/// The lengths of the rows of an upper triangular matrix's inverse.
std::vector<double> inverse_row_lengths(const std::vector<double>& upper, Index order);

}  // namespace quinkit::evolve
