#pragma once

// Kernels in which a few lanes work on one item together: a warp on CUDA, and a single thread everywhere else. One
// source then gives a GPU coalesced loads and shared memory, and the host plain loops without atomics.

#include "core/device_array.hpp"
#include "core/threads.hpp"
#ifdef KOKKOS_ENABLE_CUDA
#include "core/cuda_launch.hpp"
#endif

namespace quinkit {

/// All lanes must make the same calls of the members that combine them.
struct Warp {
#ifdef KOKKOS_ENABLE_CUDA
  static constexpr int size = 32;
  int lane = 0;
#else
  static constexpr int size = 1;
  static constexpr int lane = 0;
#endif

  /// Calls `work(i)` for each i below `count`, and lets all lanes see what it wrote.
  template <class Count, class Work>
  KOKKOS_FORCEINLINE_FUNCTION void each(Count count, const Work& work) const {
    for (Count i = lane; i < count; i += size) work(i);
    sync();
  }

#ifdef __CUDA_ARCH__
  __device__ void sync() const { __syncwarp(); }
  template <class T>
  __device__ T sum(T value) const {
    return warp_sum(value);
  }
  template <class T>
  __device__ T max(T value) const {
    return warp_max(value);
  }
  /// Where this lane's value goes when those that `keep` theirs are appended to `count` values; adds them to it.
  __device__ int append(bool keep, int& count) const {
    const unsigned keepers = __ballot_sync(whole_warp, keep);
    const int place = count + __popc(keepers & ((1U << lane) - 1));
    count += __popc(keepers);
    return place;
  }
  template <class T>
  __device__ T across(T value, int distance) const {
    return __shfl_xor_sync(whole_warp, value, distance);
  }
  // These update memory that only this warp uses.
  template <class T>
  __device__ void add(T& sum, T value) const {
    atomicAdd(&sum, value);
  }
  __device__ void lower(std::uint32_t& least, std::uint32_t value) const { atomicMin(&least, value); }
  /// Sets a word that is zero, and returns what it then holds.
  __device__ std::uint32_t claim(std::uint32_t& word, std::uint32_t value) const {
    const std::uint32_t old = atomicCAS(&word, 0, value);
    return old == 0 ? value : old;
  }
#else
  KOKKOS_FUNCTION void sync() const {}
  template <class T>
  KOKKOS_FUNCTION T sum(T value) const {
    return value;
  }
  template <class T>
  KOKKOS_FUNCTION T max(T value) const {
    return value;
  }
  KOKKOS_FUNCTION int append(bool keep, int& count) const { return (count += keep ? 1 : 0) - (keep ? 1 : 0); }
  template <class T>
  KOKKOS_FUNCTION T across(T value, int /*distance*/) const {
    return value;
  }
  template <class T>
  KOKKOS_FUNCTION void add(T& sum, T value) const {
    sum += value;
  }
  KOKKOS_FUNCTION void lower(std::uint32_t& least, std::uint32_t value) const { least = value < least ? value : least; }
  KOKKOS_FUNCTION std::uint32_t claim(std::uint32_t& word, std::uint32_t value) const {
    return word = word == 0 ? value : word;
  }
#endif
};

/// A warp's scratch memory.
struct Scratch {
  char* fast = nullptr;
  Index fast_bytes = 0;
  char* ample = nullptr;

  /// The fastest memory that holds `count` values. Each call gives the same memory again.
  template <class T>
  KOKKOS_FUNCTION T* for_values(Index count) const {
    return reinterpret_cast<T*>(count * Index{sizeof(T)} <= fast_bytes ? fast : ample);
  }
};

struct ScratchSize {
  /// The most that any item needs.
  Index bytes = 0;
  /// How much of a GPU's shared memory is worth giving to each warp.
  Index fast_bytes = 12288;
};

namespace detail {

#ifdef KOKKOS_ENABLE_CUDA
inline constexpr int warps_per_block = 4;

/// A kernel may ask for few enough registers that `resident_blocks` share a multiprocessor.
template <class Kernel>
inline constexpr int resident_blocks_of = 0;
template <class Kernel>
  requires(Kernel::resident_blocks > 0)
inline constexpr int resident_blocks_of<Kernel> = Kernel::resident_blocks;

template <class Kernel>
__global__ void __launch_bounds__(warps_per_block* warp_size, resident_blocks_of<Kernel>)
    run_warps(Kernel kernel, Index items, Index fast_bytes, char* ample, Index ample_bytes) {
  extern __shared__ __align__(16) char warp_memory[];
  const Index warp = thread_in_grid() / warp_size;
  const Scratch scratch{warp_memory + threadIdx.x / warp_size * fast_bytes, fast_bytes, ample + warp * ample_bytes};
  for (Index item = warp; item < items; item += Index{gridDim.x} * warps_per_block) {
    kernel(item, Warp{static_cast<int>(threadIdx.x % warp_size)}, scratch);
    __syncwarp();
  }
}
#else
template <class Kernel>
struct RunAlone {
  Kernel kernel;
  Index items;
  Index warps;
  char* ample;
  Index ample_bytes;

  KOKKOS_FUNCTION void operator()(Index warp) const {
    for (Index item = warp; item < items; item += warps)
      kernel(item, Warp(), Scratch{nullptr, 0, ample + warp * ample_bytes});
  }
};
#endif

}  // namespace detail

/// Runs kernels, and keeps their scratch memory from one to the next.
class WarpLauncher {
 public:
  /// Calls `kernel(item, warp, scratch)` for each item.
  template <class Kernel>
  void run([[maybe_unused]] const char* label, Index items, ScratchSize size, const Kernel& kernel) {
    if (items == 0) return;
    const Index bytes = round_up(size.bytes, 64);
    [[maybe_unused]] const Index affordable = std::max<Index>(1, (Index{1} << 28) / std::max<Index>(bytes, 1));
#ifdef KOKKOS_ENABLE_CUDA
    const Index fast_bytes = std::min(bytes, size.fast_bytes);
    const Index warps =
        bytes > fast_bytes ? std::min({items, affordable, Index{1} << 13}) : std::min(items, Index{1} << 18);
    const Index blocks = divide_up(warps, detail::warps_per_block);
    ample_.resize(bytes > fast_bytes ? blocks * detail::warps_per_block * bytes : 0);
    launch(detail::run_warps<Kernel>,
           Grid{blocks, detail::warps_per_block * warp_size, static_cast<int>(detail::warps_per_block * fast_bytes)},
           kernel, items, fast_bytes, ample_.data(), bytes);
#else
    if constexpr (is_host<Device>) {
      ample_.resize(thread_count() * bytes);
      for_each_block(label, items, divide_up(items, Index{32} * thread_count()), [&](Range block, int thread) {
        const Scratch scratch{nullptr, 0, ample_.data() + thread * bytes};
        // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): the compiler then sees that no store changes it
        const Kernel mine = kernel;
        for (Index item = block.begin; item < block.end; ++item) mine(item, Warp(), scratch);
      });
    } else {
      const Index warps = std::min(items, affordable);
      ample_.resize(warps * bytes);
      Kokkos::parallel_for(label, Loop(0, warps), detail::RunAlone<Kernel>{kernel, items, warps, ample_.data(), bytes});
    }
#endif
  }

 private:
  DeviceArray<char> ample_;
};

}  // namespace quinkit
