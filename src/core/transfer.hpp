#pragma once

// Moves values between the host's containers and the device's views.

#include <vector>

#include "core/array.hpp"
#include "core/communicator.hpp"
#include "core/kokkos.hpp"
#include "core/threads.hpp"

namespace quinkit {

/// Copies `count` values; either end may be the host or the device.
template <class ToSpace, class FromSpace, class T>
void copy_values(T* to, const T* from, Index count) {
  if (count == 0 || to == from) return;
  if constexpr (is_host<Device>) {
    // Kokkos::deep_copy launches a kernel, which Kokkos 5 forbids inside a parallel region.
    copy_host_bytes(to, from, count * Index{sizeof(T)});
  } else {
    Kokkos::deep_copy(Kokkos::View<T*, typename ToSpace::memory_space, Kokkos::MemoryUnmanaged>(to, count),
                      Kokkos::View<const T*, typename FromSpace::memory_space, Kokkos::MemoryUnmanaged>(from, count));
  }
}

template <class View>
std::vector<typename View::non_const_value_type> download(const View& view) {
  std::vector<typename View::non_const_value_type> values(view.size());
  copy_values<Host, Device>(values.data(), view.data(), std::ssize(values));
  return values;
}

template <class T>
Vector<T> upload(const std::vector<T>& values) {
  auto view = unset<Vector<T>>("quinkit::uploaded", values.size());
  copy_values<Device, Host>(view.data(), values.data(), std::ssize(values));
  return view;
}

template <class T>
Matrix<T> upload(const T* values, Index rows, Index columns) {
  auto view = unset<Matrix<T>>("quinkit::uploaded", rows, columns);
  copy_values<Device, Host>(view.data(), values, rows * columns);
  return view;
}

/// Sums a view over the ranks, staged through the host so that any MPI serves. Collective.
inline void sum_over_ranks(const Communicator& comm, const Vector<Index>& values) {
  if (comm.size() == 1) return;
  const auto staged = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), values);
  comm.sum(std::span(staged.data(), staged.size()));
  Kokkos::deep_copy(values, staged);
}

}  // namespace quinkit
