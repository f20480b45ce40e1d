#pragma once

// Launches hand-written CUDA kernels. They do not include Kokkos, so nvcc alone compiles them.

#include <cuda_runtime.h>

#include <algorithm>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "core/partition.hpp"

namespace quinkit {

inline void check_cuda(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(std::string("the GPU failed: ") + cudaGetErrorString(status));
}

/// That of Kokkos, so that both kinds of kernel run in order.
cudaStream_t main_stream();

struct Grid {
  Index blocks = 0;
  int threads = 256;
  int shared_bytes = 0;
  /// Null for the main stream.
  cudaStream_t stream = nullptr;
  /// Whether blocks wait for each other, so that all must run at once.
  bool is_cooperative = false;
};

template <class... Parameters>
void allow_shared_bytes(void (*kernel)(Parameters...), int bytes) {
  if (bytes > 0) check_cuda(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
}

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), Grid grid, const Arguments&... arguments) {
  if (grid.blocks == 0) return;
  allow_shared_bytes(kernel, grid.shared_bytes);
  cudaLaunchAttribute cooperation{};
  cooperation.id = cudaLaunchAttributeCooperative;
  cooperation.val.cooperative = 1;
  const cudaLaunchConfig_t config{dim3(static_cast<unsigned>(grid.blocks)),
                                  dim3(grid.threads),
                                  static_cast<std::size_t>(grid.shared_bytes),
                                  grid.stream != nullptr ? grid.stream : main_stream(),
                                  &cooperation,
                                  grid.is_cooperative ? 1U : 0U};
  check_cuda(cudaLaunchKernelEx(&config, kernel, arguments...));
}

inline int gpu_attribute(cudaDeviceAttr attribute) {
  int gpu = 0;
  check_cuda(cudaGetDevice(&gpu));
  int value = 0;
  check_cuda(cudaDeviceGetAttribute(&value, attribute, gpu));
  return value;
}

/// The shared memory that one block may use. Tests lower it with QUINKIT_GPU_SHARED_BYTES, to select the kernel
/// variants of smaller GPUs.
inline int get_max_shared_bytes() {
  const int device_limit = gpu_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  const char* const limit = std::getenv("QUINKIT_GPU_SHARED_BYTES");
  return limit != nullptr ? std::min(device_limit, std::stoi(limit)) : device_limit;
}

/// How many blocks of this shape the whole GPU runs at once.
template <class... Parameters>
int resident_blocks(void (*kernel)(Parameters...), Grid grid) {
  allow_shared_bytes(kernel, grid.shared_bytes);
  int each = 0;
  check_cuda(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, grid.threads, grid.shared_bytes));
  return each * gpu_attribute(cudaDevAttrMultiProcessorCount);
}

/// What one load fetches.
template <class T>
struct alignas(16) Pack {
  static constexpr int size = 16 / sizeof(T);
  T values[size];
};

inline constexpr int warp_size = 32;
inline constexpr unsigned whole_warp = 0xffffffff;

/// Over each group of so many neighbouring lanes.
template <int Lanes = warp_size, class T>
__device__ T warp_sum(T value) {
#pragma unroll
  for (int half = Lanes / 2; half > 0; half /= 2) value += __shfl_xor_sync(whole_warp, value, half);
  return value;
}

template <int Lanes = warp_size, class T>
__device__ T warp_max(T value) {
#pragma unroll
  for (int half = Lanes / 2; half > 0; half /= 2) {
    const T other = __shfl_xor_sync(whole_warp, value, half);
    value = other > value ? other : value;
  }
  return value;
}

__device__ inline Index thread_in_grid() { return Index{blockIdx.x} * blockDim.x + threadIdx.x; }

}  // namespace quinkit
