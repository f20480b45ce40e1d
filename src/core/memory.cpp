#include "core/memory.hpp"

#include <malloc.h>

#include <limits>

#include "core/cgroup.hpp"
#include "core/error.hpp"
#include "core/runtime.hpp"
#include "core/text.hpp"

namespace quinkit {
namespace {

double free_host_bytes() {
  return std::min(1024 * named_value("/proc/meminfo", "MemAvailable:", std::numeric_limits<double>::infinity()),
                  read_group_limits().free_bytes);
}

void require_room(double needed, double free, const std::string& what, std::string_view place) {
  if (needed <= free) return;
  refuse("{} needs {} of memory on one {}, which has {} free; use more {}s, or precision: float32", what,
         format_bytes(needed), place, format_bytes(free), place);
}

}  // namespace

void require_host_memory(const Communicator& comm, double bytes, const std::string& what) {
  double on_node = 0;
  for (const double each : comm.on_node().gather_all(std::vector{bytes})) on_node += each;
  comm.together([&] { require_room(on_node, free_host_bytes(), what, "node"); });
}

void require_device_memory(const Communicator& comm, double bytes, const std::string& what) {
  if (!has_gpu()) return require_host_memory(comm, bytes, what);
  comm.together([&] { require_room(bytes, free_gpu_bytes(), what, "GPU"); });
}

Index free_bytes_per_rank(const Communicator& comm) {
  return static_cast<Index>(-comm.largest(-std::min(1e18, free_host_bytes()) / comm.on_node().size()));
}

Index peak_host_bytes() { return static_cast<Index>(1024 * named_value("/proc/self/status", "VmHWM:", 0)); }

void release_freed_memory() { malloc_trim(0); }

}  // namespace quinkit
