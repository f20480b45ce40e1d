#pragma once

// Blocks of real numbers on processors with wide vectors. Unlike the BLAS, these read the long operand where it lies,
// so an update can be cut into narrow pieces at no cost, and they need not recognise the processor to run at its rate.

#include "solvers/determinant/blas.hpp"

namespace quinkit::determinant::cpu {

#if (defined(__AVX2__) && defined(__FMA__)) && !defined(KOKKOS_ENABLE_CUDA)
template <class T>
inline constexpr bool has_kernels = is_host<Device> && !is_complex<T>;
#else
template <class T>
inline constexpr bool has_kernels = false;
#endif

/// A block or its transpose.
template <class T>
struct Operand {
  T* values;
  Index row_step;
  Index column_step;

  Operand(Block<T> block, bool is_transposed)
      : values(block.values), row_step(is_transposed ? block.pitch : 1), column_step(is_transposed ? 1 : block.pitch) {}
  T* at(Index row, Index column) const { return values + row * row_step + column * column_step; }
  Operand from(Index row, Index column) const {
    Operand part = *this;
    part.values = at(row, column);
    return part;
  }
};

/// c -= a·b, where `a` has `depth` columns.
template <class T>
void subtract_product(Block<T> c, Operand<T> a, Operand<T> b, Index depth);

/// Replaces x by x·u⁻¹, where u is upper triangular with a diagonal of ones.
template <class T>
void divide_by_upper(Operand<T> x, Operand<T> u, Index rows, Index columns);

/// Both sides are at least 16.
template <class T>
void transpose(Block<T> from, Block<T> to);

}  // namespace quinkit::determinant::cpu
