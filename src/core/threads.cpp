#include "core/threads.hpp"

#include <atomic>
#include <cstring>
#include <exception>
#include <mutex>

#include "core/interruption.hpp"
#include "core/kokkos.hpp"

namespace quinkit {

int thread_count() {
  const int all = Kokkos::is_initialized() ? Host().concurrency() : 1;
  const int limit = call_settings().threads;
  return limit > 0 ? std::min(all, limit) : all;
}

void on_each_thread(const char* label, const std::function<void(int)>& work) {
  const int count = thread_count();
  if (count == 1) return work(0);
  const CallSettings settings = call_settings();
  Kokkos::Profiling::pushRegion(label);
  // Not Kokkos::parallel_for, which holds the OpenMP instance's mutex: a fence or a view's deallocation in `work` would
  // deadlock on it.
#pragma omp parallel for schedule(static, 1) num_threads(count)
  for (int thread = 0; thread < count; ++thread) {
    const CallScope scope(settings);
    work(thread);
  }
  Kokkos::Profiling::popRegion();
}

void copy_host_bytes(void* destination, const void* source, Index byte_count) {
  constexpr Index min_bytes_per_thread = Index{1} << 18;
  const Index part_count = std::clamp<Index>(byte_count / min_bytes_per_thread, 1, thread_count());
  const auto copy_part = [&](int part) {
    if (part >= part_count) return;
    const Index begin = byte_count * part / part_count;
    const Index end = byte_count * (part + 1) / part_count;
    std::memcpy(static_cast<char*>(destination) + begin, static_cast<const char*>(source) + begin, end - begin);
  };
  if (part_count == 1) return copy_part(0);
  on_each_thread("quinkit::copy_host_bytes", copy_part);
}

void for_each_block(const char* label, Index count, Index block_size, const std::function<void(Range, int)>& work) {
  std::atomic<Index> next = 0;
  std::mutex failure_lock;
  std::exception_ptr failure;
  Index failed_at = count;
  const auto take_blocks = [&](int thread) {
    for (Index begin = next.fetch_add(block_size); begin < count; begin = next.fetch_add(block_size)) {
      try {
        throw_if_interrupted();
        work({begin, std::min(count, begin + block_size)}, thread);
      } catch (...) {
        next = count;
        const std::lock_guard lock(failure_lock);
        if (begin < failed_at) failure = std::current_exception();
        failed_at = std::min(failed_at, begin);
      }
    }
  };
  if (count <= block_size) {
    take_blocks(0);
  } else {
    on_each_thread(label, take_blocks);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace quinkit
