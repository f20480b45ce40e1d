#pragma once

// Determinants of many small matrices. Each one's answer depends on nothing but that matrix.

#include "solvers/determinant/pivot.hpp"
#include "solvers/determinant/pivot_product.hpp"

namespace quinkit::determinant {

/// Some of one rank's row-major matrices, and where their answers go; all in the device's memory.
template <class T>
struct Batch {
  /// On a GPU they may be overwritten.
  T* matrices = nullptr;
  Index order = 0;
  /// Matrices first, first + stride and so on.
  Index first = 0;
  Index stride = 1;
  Index count = 0;
  /// Without pivoting, elimination meets the pivots of Cholesky.
  Method method = Method::lu;
  /// Signs and determinants take two numbers each if T is complex.
  double* signs = nullptr;
  double* logabsdets = nullptr;
  double* dets = nullptr;
  /// For Cholesky, -1 less the number of the first pivot that is not positive, if there is one.
  double* pivot_ratios = nullptr;

  QUINKIT_PORTABLE Index number(Index i) const { return first + i * stride; }
  QUINKIT_PORTABLE T* matrix(Index i) const { return matrices + number(i) * order * order; }
};

/// Takes one matrix's pivots in turn.
template <class T>
struct BatchTally {
  PivotProduct product;
  int not_positive = -1;

  template <class Value>
  QUINKIT_PORTABLE void take(const Batch<T>& batch, int step, Value pivot, bool swapped) {
    if (batch.method == Method::cholesky) {
      const double real = widened(pivot).real();
      if (!(real > 0) && not_positive < 0) not_positive = step;
      product.multiply(real);
    } else if (product.smallest > 0) {
      product.negate_if(swapped);
      product.multiply(pivot);
    }
  }

  /// The same as taking each `pivot_at(step)`, with one swap if `is_odd`. Real pivots seldom need their exponents kept
  /// apart, so their plain product is tried first.
  template <class PivotAt>
  QUINKIT_PORTABLE void take_all(const Batch<T>& batch, bool is_odd, const PivotAt& pivot_at) {
    const int n = static_cast<int>(batch.order);
    if constexpr (!is_complex<T>) {
      PivotProduct plain;
      bool is_in_range = true;
      int negatives = 0;
      for (int step = 0; step < n; ++step) {
        const double pivot = pivot_at(step);
        negatives += pivot < 0 ? 1 : 0;
        is_in_range &= plain.multiply_plainly(std::abs(pivot));
      }
      if (is_in_range && PivotProduct::is_moderate(plain.smallest) && PivotProduct::is_moderate(plain.largest) &&
          (batch.method == Method::lu || negatives == 0)) {
        product = plain;
        return product.negate_if(is_odd != (negatives % 2 != 0));
      }
    }
    for (int step = 0; step < n; ++step) take(batch, step, pivot_at(step), step == 0 && is_odd);
  }

  QUINKIT_PORTABLE void store(const Batch<T>& batch, Index i) const {
    const Answer answer = product.answer();
    const Index at = batch.number(i);
    batch.logabsdets[at] = answer.logabsdet;
    batch.pivot_ratios[at] = not_positive < 0 ? answer.pivot_ratio : -1.0 - not_positive;
    constexpr int parts = is_complex<T> ? 2 : 1;
    batch.signs[parts * at] = answer.sign.real();
    batch.dets[parts * at] = answer.det.real();
    if (!is_complex<T>) return;
    batch.signs[parts * at + 1] = answer.sign.imag();
    batch.dets[parts * at + 1] = answer.det.imag();
  }
};

/// A team of threads for each matrix, on any back end.
template <class T>
void eliminate_portably(const Batch<T>& batch);

/// The back end's own kernels, and the portable one for sizes that they leave.
template <class T>
void eliminate(const Batch<T>& batch);

}  // namespace quinkit::determinant
