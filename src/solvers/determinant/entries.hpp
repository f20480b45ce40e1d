#pragma once

// What is asked of matrices in the device's memory before elimination.

#include <cfloat>

#include "core/input.hpp"
#include "core/warp.hpp"
#include "solvers/determinant/refusals.hpp"

namespace quinkit::determinant {

/// Elimination can enlarge entries, so a matrix within this many bits of overflow is first divided by as many.
inline constexpr int headroom_bits = 32;

template <class T>
inline constexpr RealOf<T> headroom = static_cast<RealOf<T>>(1.0 / (Index{1} << headroom_bits));

template <class T>
inline constexpr RealOf<T> largest_with_headroom = std::numeric_limits<RealOf<T>>::max() * headroom<T>;

template <class T>
bool lacks_headroom(const DeviceArray<T>& values) {
  return largest_magnitude(element_of<RealOf<T>>, values.data(), values.size() * (is_complex<T> ? 2 : 1),
                           !is_host<Device>) > largest_with_headroom<T>;
}

/// Whether the division would cost a part of an entry digits. Its matrix then stays as it is, and may be refused for an
/// overflow.
template <class Real>
KOKKOS_INLINE_FUNCTION bool would_underflow(Real part) {
  constexpr Real least = (sizeof(Real) == 4 ? FLT_MIN : DBL_MIN) * (Index{1} << headroom_bits);
  return part != 0 && std::abs(part) < least;
}

/// The state of a solver that has spared such a matrix has this array. One without it is of a release that divided the
/// matrix all the same, so its work is done again.
inline constexpr const char* spared_mark = "undivided";

template <class T>
struct FindAsymmetry {
  const T* rows;
  Index order;
  Index pitch;
  Index* first;

  KOKKOS_FUNCTION void operator()(Index item, Warp warp, Scratch /*scratch*/) const {
    const Index row = item % order;
    const T* const a = rows + (item - row) * pitch;
    warp.each(row + 1, [&](Index column) {
      const T value = a[row * pitch + column];
      const T mirror = a[column * pitch + row];
      if (value == conjugate(mirror) ||
          mirrors(value, mirror, pivot_size(a[row * pitch + row]), pivot_size(a[column * pitch + column])))
        return;
      Kokkos::atomic_fetch_min(first, item * order + column);
    });
  }
};

/// Of whole matrices that follow each other: the position, without padding, of the first entry on or below a diagonal
/// that its mirror image contradicts.
template <class T>
std::optional<Index> first_asymmetry(const T* rows, Index count, Index order, Index pitch) {
  const DeviceArray<Index> first(std::vector<Index>(1, std::numeric_limits<Index>::max()));
  WarpLauncher().run("quinkit::determinant::find_asymmetry", count * order, {},
                     FindAsymmetry<T>{rows, order, pitch, first.data()});
  const Index found = first.to_vector().front();
  return found < std::numeric_limits<Index>::max() ? std::optional<Index>(found) : std::nullopt;
}

}  // namespace quinkit::determinant
