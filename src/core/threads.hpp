#pragma once

#include <functional>

#include "core/partition.hpp"

namespace quinkit {

/// How many host threads this rank runs.
int thread_count();

/// Calls `work(thread)` once on each of them. Thread 0 is the caller, so it alone may communicate.
/// `work` may fence, call `copy_values`, and allocate and free uninitialized views. It must not launch Kokkos kernels.
void on_each_thread(const char* label, const std::function<void(int)>& work);

/// A multithreaded memcpy. Inside a parallel region it runs on the calling thread.
void copy_host_bytes(void* destination, const void* source, Index byte_count);

/// Calls `work(block, thread)` for the blocks of `block_size` that cover [0, count), on the host's threads as
/// they fall free. If blocks throw, the first block's error is rethrown, so messages do not depend on timing.
void for_each_block(const char* label, Index count, Index block_size, const std::function<void(Range, int)>& work);

}  // namespace quinkit
