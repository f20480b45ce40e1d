#include "core/runtime.hpp"

#include <KokkosKernels_config.h>
#include <dlfcn.h>

#include <limits>

#include "core/error.hpp"
#include "core/kokkos.hpp"

#ifdef KOKKOS_ENABLE_CUDA
#include <cuda.h>
#endif
#ifdef KOKKOS_ENABLE_OPENMP
#include <omp.h>
#endif

namespace quinkit {
namespace {

/// Returns 0 in a CPU build.
int count_visible_gpus() {
  int count = has_gpu() ? 1 : 0;
#if defined(KOKKOS_ENABLE_CUDA)
  if (cudaGetDeviceCount(&count) != cudaSuccess) return 0;
#elif defined(KOKKOS_ENABLE_HIP)
  if (hipGetDeviceCount(&count) != hipSuccess) return 0;
#endif
  return count;
}

/// Kokkos must be initialized.
std::string get_device_name() {
#ifdef KOKKOS_ENABLE_CUDA
  return Device().cuda_device_prop().name;
#else
  return has_gpu() ? Device::name() : "none";
#endif
}

/// An OpenBLAS built on pthreads would otherwise start a thread for each core in every rank.
/// One built on OpenMP follows Kokkos by itself, and is serial inside a parallel region.
/// Returns how many it had.
int limit_blas_threads(int threads) {
  static const auto set_threads = reinterpret_cast<void (*)(int)>(dlsym(RTLD_DEFAULT, "openblas_set_num_threads"));
  static const auto get_threads = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "openblas_get_num_threads"));
  static const auto threading = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "openblas_get_parallel"));
  constexpr int pthreads = 1;
  if (set_threads == nullptr || get_threads == nullptr || threading == nullptr || threading() != pthreads) return 0;
  const int earlier = get_threads();
  set_threads(threads);
  return earlier;
}

const char* blas_name() {
#ifdef KOKKOSKERNELS_ENABLE_TPL_CUBLAS
  return "yes, cuBLAS";
#elif defined(KOKKOSKERNELS_ENABLE_TPL_ROCBLAS)
  return "yes, rocBLAS";
#elif defined(KOKKOSKERNELS_ENABLE_TPL_BLAS)
  return has_gpu() ? "no, only the host has one" : "yes, the system's";
#else
  return "no, Kokkos Kernels' own loops";
#endif
}

}  // namespace

KokkosRuntime::KokkosRuntime(const Communicator& comm, bool needs_gpu, std::optional<int> gpu_index)
    : placement_(place_rank(comm)) {
  const int gpu_count = count_visible_gpus();
  const bool is_gpu_missing = has_gpu() && gpu_count == 0;
  comm.together([&] {
    if (is_gpu_missing && needs_gpu) throw std::runtime_error("this is a GPU build, but no GPU is visible here");
  });
  if (is_gpu_missing) return;
  if (!Kokkos::is_initialized()) {
    if (!gpu_index && has_gpu() && comm.size() > 1) gpu_index = placement_.rank_on_node % gpu_count;
    initialize_kokkos(placement_.threads, gpu_index);
    started_ = true;
    placement_.threads = Host().concurrency();
    limit_blas_threads(placement_.threads);
  }
  device_name_ = get_device_name();
}

KokkosRuntime::~KokkosRuntime() {
  if (started_) Kokkos::finalize();
}

#ifdef KOKKOS_ENABLE_OPENMP
HostThreads::HostThreads(int threads) : earlier_(limit()) {
  omp_set_num_threads(threads);
  if (!Kokkos::is_initialized()) return;
  // Kokkos 3 opens a parallel region of the old size while it resizes, which would start idle threads.
  const int active_levels = omp_get_max_active_levels();
  if (threads == 1) omp_set_max_active_levels(0);
  resize_host_thread_pool(threads);
  omp_set_max_active_levels(active_levels);
}
HostThreads::~HostThreads() { omp_set_num_threads(earlier_); }
int HostThreads::limit() { return omp_get_max_threads(); }
void HostThreads::release() { omp_pause_resource_all(omp_pause_soft); }
void HostThreads::reset_after_fork() {
#if KOKKOS_VERSION >= 50000
  using Kokkos::Impl::OpenMPInternal;
  std::construct_at(&OpenMPInternal::all_instances_mutex);
  for (OpenMPInternal* instance : OpenMPInternal::all_instances) std::construct_at(&instance->m_instance_mutex);
#endif
}
#else
HostThreads::HostThreads(int /*threads*/) : earlier_(limit()) {}
HostThreads::~HostThreads() = default;
int HostThreads::limit() { return std::numeric_limits<int>::max(); }
void HostThreads::release() {}
void HostThreads::reset_after_fork() {}
#endif

#ifdef KOKKOS_ENABLE_CUDA
// The driver API can restore the absence of a context, whereas cudaSetDevice would create one on the caller's GPU.
ScopedGpuSelection::ScopedGpuSelection() {
  CUcontext context = nullptr;
  if (cuCtxGetCurrent(&context) == CUDA_SUCCESS) previous_context_ = context;
  if (Kokkos::is_initialized()) cudaSetDevice(gpu_number());
}
ScopedGpuSelection::~ScopedGpuSelection() {
  if (previous_context_ != nullptr) {
    cuCtxSetCurrent(static_cast<CUcontext>(previous_context_));
    return;
  }
  // Kokkos pushes a context for each execution space instance that it creates.
  for (CUcontext context = nullptr; cuCtxGetCurrent(&context) == CUDA_SUCCESS && context != nullptr;) {
    if (cuCtxPopCurrent(&context) != CUDA_SUCCESS) break;
  }
}
#else
ScopedGpuSelection::ScopedGpuSelection() = default;
ScopedGpuSelection::~ScopedGpuSelection() = default;
#endif

SerialBlas::SerialBlas() : earlier_(limit_blas_threads(1)) {}
SerialBlas::~SerialBlas() { limit_blas_threads(earlier_); }

Region::Region(const Communicator& comm, const std::string& name)
    : scope_({call_settings().stop, comm.options().threads}) {
  if (!Kokkos::is_initialized()) throw std::logic_error("Kokkos is not running; start it, or make a quinkit::Runtime");
  Kokkos::Profiling::pushRegion(name);
}

Region::~Region() { Kokkos::Profiling::popRegion(); }

TransferClock::TransferClock(double& seconds) : seconds_(seconds) {
  if (has_gpu()) fence_device();
  watch_.restart();
}

TransferClock::~TransferClock() {
  if (has_gpu()) seconds_ += watch_.seconds();
}

bool has_gpu() { return !is_host<Device>; }

#ifdef KOKKOS_ENABLE_CUDA
cudaStream_t main_stream() { return Device().cuda_stream(); }
#endif

double free_gpu_bytes() {
  std::size_t free = std::numeric_limits<std::size_t>::max();
  [[maybe_unused]] std::size_t total = 0;
#if defined(KOKKOS_ENABLE_CUDA)
  cudaMemGetInfo(&free, &total);
#elif defined(KOKKOS_ENABLE_HIP)
  static_cast<void>(hipMemGetInfo(&free, &total));
#endif
  return static_cast<double>(free);
}

int gpu_number() {
#ifdef KOKKOS_ENABLE_CUDA
  return Device().cuda_device();
#else
  return 0;
#endif
}

void fence_device() { Kokkos::fence(); }

std::vector<std::pair<std::string, std::string>> back_end_facts() {
  return {{"kokkos", fmt::format("{}.{}.{}", KOKKOS_VERSION / 10000, KOKKOS_VERSION / 100 % 100, KOKKOS_VERSION % 100)},
          {"back_end", Device::name()},
          {"blas", blas_name()},
          {"gpu_aware_mpi", "no, messages go through the host"}};
}

}  // namespace quinkit
