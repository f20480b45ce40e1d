#pragma once

// Kernels for generations of any size. On the host, a small one is not worth waking the threads.

#include "core/warp.hpp"

namespace quinkit::evolve {

inline constexpr Index most_serial_values = 8192;

/// Calls `kernel(item)` for each item.
template <class Kernel>
void each_item(const char* label, Index items, const Kernel& kernel) {
  if constexpr (is_host<Device>) {
    if (items <= most_serial_values) {
      for (Index item = 0; item < items; ++item) kernel(item);
      return;
    }
  }
  Kokkos::parallel_for(label, Loop(0, items), kernel);
}

/// Calls `kernel(row, warp, scratch)` for each row, with no scratch memory.
template <class Kernel>
void each_row(const char* label, Index rows, Index width, const Kernel& kernel) {
  if constexpr (is_host<Device>) {
    if (rows * width <= most_serial_values) {
      for (Index row = 0; row < rows; ++row) kernel(row, Warp(), Scratch());
      return;
    }
  }
  WarpLauncher().run(label, rows, {}, kernel);
}

/// In place of a GPU's warp, for a member with so few genes that most lanes would be idle.
struct OneLane {
  static constexpr int size = 1;
  static constexpr int lane = 0;
  static constexpr int most_genes = 8;

  template <class Work>
  KOKKOS_FORCEINLINE_FUNCTION void each(int count, const Work& work) const {
    for (int i = 0; i < count; ++i) work(i);
  }
  KOKKOS_FUNCTION void sync() const {}
};

}  // namespace quinkit::evolve
