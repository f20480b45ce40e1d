#pragma once

// One entry of several matrices, and the operations of scalar.hpp on it, with the same bits.

#include "core/simd.hpp"
#include "solvers/determinant/scalar.hpp"

namespace quinkit::determinant::cpu {

template <class T>
struct Lanes {
  using Real = RealOf<T>;
  static constexpr int count = lanes<Real>;
  static constexpr int part_count = is_complex<T> ? 2 : 1;
  static constexpr Tag<Real> tag{};

  Vec<Real> parts[part_count];

  T operator[](int lane) const {
    Real values[part_count];
    for (int part = 0; part < part_count; ++part)
      std::memcpy(values + part, reinterpret_cast<const char*>(parts + part) + lane * sizeof(Real), sizeof(Real));
    if constexpr (is_complex<T>) {
      return {values[0], values[1]};
    } else {
      return values[0];
    }
  }

  HWY_INLINE Vec<Real> pivot_size() const {
    return is_complex<T> ? hn::Add(hn::Abs(parts[0]), hn::Abs(parts[part_count - 1])) : hn::Abs(parts[0]);
  }

  template <class Mask>
  HWY_INLINE void swap_where(Mask mask, Lanes& other) {
    for (int part = 0; part < part_count; ++part) {
      const auto theirs = other.parts[part];
      other.parts[part] = hn::IfThenElse(mask, parts[part], theirs);
      parts[part] = hn::IfThenElse(mask, theirs, parts[part]);
    }
  }

  /// With a negated `a`, this is `minus_product`.
  HWY_INLINE void add_product(const Lanes& a, const Lanes& b) {
    for (int part = 0; part < part_count; ++part)
      parts[part] = fused_multiply_add(tag, a.parts[0], b.parts[part], parts[part]);
    if constexpr (is_complex<T>) {
      parts[0] = fused_multiply_add(tag, hn::Neg(a.parts[1]), b.parts[1], parts[0]);
      parts[1] = fused_multiply_add(tag, a.parts[1], b.parts[0], parts[1]);
    }
  }

  /// The negative of `over_pivot`.
  HWY_INLINE Lanes multiplier(const Lanes& pivot) const {
    const auto is_zero = hn::Eq(pivot.pivot_size(), hn::Zero(tag));
    const auto or_one = [&](Vec<Real> divisor) { return hn::IfThenElse(is_zero, hn::Set(tag, 1), divisor); };
    if constexpr (is_complex<T>) {
      const auto size = or_one(pivot.pivot_size());
      const Vec<Real> top[] = {parts[0] / size, parts[1] / size};
      const Vec<Real> bottom[] = {pivot.parts[0] / size, pivot.parts[1] / size};
      const auto squared = hn::Neg(or_one(bottom[0] * bottom[0] + bottom[1] * bottom[1]));
      return {
          {(top[0] * bottom[0] + top[1] * bottom[1]) / squared, (top[1] * bottom[0] - top[0] * bottom[1]) / squared}};
    } else {
      return {{parts[0] / hn::Neg(or_one(pivot.parts[0]))}};
    }
  }
};

}  // namespace quinkit::determinant::cpu
