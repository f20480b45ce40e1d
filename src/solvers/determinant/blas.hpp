#pragma once

// The two BLAS calls of a blocked factorisation, through Kokkos Kernels, on column-major blocks.

#include "core/kokkos.hpp"
#include "solvers/determinant/block.hpp"

namespace quinkit::determinant {

/// c -= op(a)·op(b), where an op is "N" or "C".
template <class T>
void subtract_product(const Device& stream, Block<T> c, const char* op_a, Block<T> a, const char* op_b, Block<T> b);

/// Solves in place for `x`, with the arguments of the BLAS's trsm.
template <class T>
void solve_triangular(const Device& stream, const char* side, const char* triangle, const char* op,
                      const char* diagonal, Block<T> a, Block<T> x);

/// Whether the host's threads may each make such calls at once.
bool blas_runs_in_threads();

}  // namespace quinkit::determinant
