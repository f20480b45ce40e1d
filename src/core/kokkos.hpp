#pragma once

// Kokkos as Quinkit uses it, and the differences between Kokkos 5 and Debian's 3.4, which is for CPUs only.

#include <Kokkos_Core.hpp>
#include <optional>
#include <string>

#include "core/partition.hpp"

namespace quinkit {

using Device = Kokkos::DefaultExecutionSpace;
using Host = Kokkos::DefaultHostExecutionSpace;

template <class Space>
inline constexpr bool is_host = std::is_same_v<typename Space::memory_space, Kokkos::HostSpace>;

template <class T>
using Vector = Kokkos::View<T*, Kokkos::LayoutRight, Device::memory_space>;
template <class T>
using Matrix = Kokkos::View<T**, Kokkos::LayoutRight, Device::memory_space>;

using Loop = Kokkos::RangePolicy<Device, Kokkos::IndexType<Index>>;

template <class View>
KOKKOS_INLINE_FUNCTION Index rows_of(const View& view) {
  return static_cast<Index>(view.extent(0));
}

template <class View>
KOKKOS_INLINE_FUNCTION Index columns_of(const View& view) {
  return static_cast<Index>(view.extent(1));
}

/// A view whose values are left unset.
template <class View, class... Extents>
View unset(const std::string& label, Extents... extents) {
  return View(Kokkos::view_alloc(label, Kokkos::WithoutInitializing), static_cast<std::size_t>(extents)...);
}

/// Calls a Kokkos Kernels routine on `stream`. The routines of version 3 take no execution space instance.
template <class Routine, class... Arguments>
void call_on_stream([[maybe_unused]] const Device& stream, const Routine& routine, const Arguments&... arguments) {
#if KOKKOS_VERSION < 40000
  routine(arguments...);
#else
  routine(stream, arguments...);
#endif
}

/// Without `gpu_index`, Kokkos selects the GPU by the node-local rank that the MPI launcher or Slurm exports.
inline void initialize_kokkos(int thread_count, [[maybe_unused]] std::optional<int> gpu_index) {
#if KOKKOS_VERSION < 40000
  Kokkos::InitArguments settings;
  settings.num_threads = thread_count;
  settings.disable_warnings = true;
#else
  Kokkos::InitializationSettings settings;
  settings.set_num_threads(thread_count).set_disable_warnings(true);
  if (gpu_index) settings.set_device_id(*gpu_index);
#endif
  Kokkos::initialize(settings);
}

#ifdef KOKKOS_ENABLE_OPENMP
/// Recreates the default OpenMP instance if its size is not `thread_count`, since Kokkos ignores
/// omp_set_num_threads. Kokkos 3 also binds the instance to the calling thread. No kernel may be running.
inline void resize_host_thread_pool(int thread_count) {
  using Kokkos::OpenMP;
#if KOKKOS_VERSION < 40000
  if (OpenMP::impl_is_initialized()) {
    if (OpenMP::impl_thread_pool_size() == thread_count && OpenMP::concurrency() == thread_count) return;
    OpenMP::impl_finalize();
  }
  OpenMP::impl_initialize(thread_count);
#else
  if (OpenMP().concurrency() == thread_count) return;
  OpenMP::impl_finalize();
  OpenMP::impl_initialize(Kokkos::InitializationSettings().set_num_threads(thread_count));
#endif
}
#endif

}  // namespace quinkit
