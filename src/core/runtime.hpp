#pragma once

// The threads and the GPU that a rank computes on.

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/communicator.hpp"
#include "core/interruption.hpp"
#include "core/placement.hpp"
#include "core/stopwatch.hpp"

namespace quinkit {

/// Keeps Kokkos running on threads and a GPU chosen for this rank, unless it runs already. Construction is collective.
class KokkosRuntime {
 public:
  /// Without `needs_gpu`, a GPU build on a login node gets a runtime of one thread that cannot launch kernels.
  /// Without `gpu_index`, the ranks of a node are assigned to its GPUs round-robin, also if `comm` has only this rank.
  KokkosRuntime(const Communicator& comm, bool needs_gpu, std::optional<int> gpu_index = std::nullopt);
  KokkosRuntime(const KokkosRuntime&) = delete;
  KokkosRuntime& operator=(const KokkosRuntime&) = delete;
  ~KokkosRuntime();

  const Placement& placement() const { return placement_; }
  /// The GPU's name, or "none".
  const std::string& device_name() const { return device_name_; }

 private:
  Placement placement_;
  std::string device_name_ = "none";
  bool started_ = false;
};

/// Makes the calling thread launch the host's kernels, on `threads` threads. Only one instance may exist at a time.
class HostThreads {
 public:
  explicit HostThreads(int threads);
  HostThreads(const HostThreads&) = delete;
  HostThreads& operator=(const HostThreads&) = delete;
  ~HostThreads();

  /// What OpenMP allows the calling thread.
  static int limit();
  /// Ends its idle threads, without which a forked process would wait for them for ever.
  static void release();
  /// Unlocks Kokkos's mutexes in a child process, where the thread that held them for a kernel does not exist.
  static void reset_after_fork();

 private:
  int earlier_;
};

/// Makes Kokkos's GPU current on the calling thread. The destructor restores the thread's previous CUDA context.
class ScopedGpuSelection {
 public:
  ScopedGpuSelection();
  ScopedGpuSelection(const ScopedGpuSelection&) = delete;
  ScopedGpuSelection& operator=(const ScopedGpuSelection&) = delete;
  ~ScopedGpuSelection();  // NOLINT(performance-trivially-destructible): not in a CUDA build

 private:
  [[maybe_unused]] void* previous_context_ = nullptr;
};

/// While it lives, each call of the host's BLAS stays on the thread that makes it.
class SerialBlas {
 public:
  SerialBlas();
  SerialBlas(const SerialBlas&) = delete;
  SerialBlas& operator=(const SerialBlas&) = delete;
  ~SerialBlas();

 private:
  int earlier_;
};

/// A phase of a solver while it lives: Kokkos's profiling tools see it by name, and it has the context's threads.
class Region {
 public:
  Region(const Communicator& comm, const std::string& name);
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  ~Region();

 private:
  CallScope scope_;
};

/// With a GPU, adds the time for which it lives to one of the context's counters.
class TransferClock {
 public:
  explicit TransferClock(double& seconds);
  TransferClock(const TransferClock&) = delete;
  TransferClock& operator=(const TransferClock&) = delete;
  ~TransferClock();

 private:
  double& seconds_;
  Stopwatch watch_;
};

/// Gives the options of a public Context a `log` that writes to std::clog, if they have none.
ContextOptions add_default_log(ContextOptions options);

/// Whether this build's kernels run on a GPU.
bool has_gpu();
double free_gpu_bytes();
/// The number of the GPU that Kokkos runs on.
int gpu_number();
/// Waits for the kernels launched so far.
void fence_device();

/// Named facts about the back end and the libraries behind it.
std::vector<std::pair<std::string, std::string>> back_end_facts();

}  // namespace quinkit
