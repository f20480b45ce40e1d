#pragma once

#include "core/portable.hpp"

namespace quinkit::determinant {

/// Laid out as the BLAS's complex numbers are. std::complex does not run on a GPU, and Kokkos's would tie the
/// hand-written kernels to a Kokkos that is built for one.
template <class Real>
class alignas(2 * sizeof(Real)) ComplexOf {
 public:
  ComplexOf() = default;
  QUINKIT_PORTABLE constexpr ComplexOf(Real real, Real imag = 0) : real_(real), imag_(imag) {}

  QUINKIT_PORTABLE constexpr Real real() const { return real_; }
  QUINKIT_PORTABLE constexpr Real imag() const { return imag_; }

  friend QUINKIT_PORTABLE bool operator==(ComplexOf a, ComplexOf b) { return a.real_ == b.real_ && a.imag_ == b.imag_; }
  friend QUINKIT_PORTABLE ComplexOf operator-(ComplexOf a, ComplexOf b) {
    return {a.real_ - b.real_, a.imag_ - b.imag_};
  }
  friend QUINKIT_PORTABLE ComplexOf operator*(ComplexOf a, ComplexOf b) {
    return {a.real_ * b.real_ - a.imag_ * b.imag_, a.real_ * b.imag_ + a.imag_ * b.real_};
  }
  friend QUINKIT_PORTABLE ComplexOf operator*(ComplexOf a, Real b) { return {a.real_ * b, a.imag_ * b}; }
  template <class Factor>
  QUINKIT_PORTABLE ComplexOf& operator*=(Factor factor) {
    return *this = *this * factor;
  }

 private:
  Real real_ = 0;
  Real imag_ = 0;
};

}  // namespace quinkit::determinant
