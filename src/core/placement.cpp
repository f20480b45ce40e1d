#include "core/placement.hpp"

#include <sched.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>

#include "core/cgroup.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace quinkit {
namespace {

/// 1 for each core that this process may run on.
std::vector<Index> allowed_cores() {
  std::vector<Index> allowed(CPU_SETSIZE);
  cpu_set_t mask;
  CPU_ZERO(&mask);
  sched_getaffinity(0, sizeof mask, &mask);
  for (int core = 0; core < CPU_SETSIZE; ++core) allowed[core] = CPU_ISSET(core, &mask) ? 1 : 0;
#ifdef _OPENMP
  // With OMP_PROC_BIND the mask has shrunk to the first place before main starts.
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> cores(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, cores.data());
    for (const int core : cores) allowed[core % CPU_SETSIZE] = 1;
  }
#endif
  return allowed;
}

int positive_variable(const char* name) {
  const char* text = std::getenv(name);
  return text == nullptr ? 0 : static_cast<int>(std::clamp(std::strtol(text, nullptr, 10), 0L, 1L << 16));
}

/// The cores' worth of time that a container may use.
int core_quota() { return static_cast<int>(std::min<double>(CPU_SETSIZE, std::ceil(read_group_limits().cores))); }

}  // namespace

int fair_threads(std::span<const Index> allowed, std::span<const Index> users) {
  double cores = 0;
  for (std::size_t core = 0; core < allowed.size(); ++core) {
    if (allowed[core] != 0) cores += 1.0 / static_cast<double>(users[core]);
  }
  return std::max(1, static_cast<int>(cores + 1e-6));
}

Placement place_rank(const Communicator& comm) {
  const Communicator node = comm.on_node();
  const std::vector<Index> allowed = allowed_cores();
  std::vector<Index> users = allowed;
  node.sum(users);

  const int asked = comm.options().threads;
  Placement placement{asked > 0 ? asked : positive_variable("OMP_NUM_THREADS"), node.rank()};
  if (placement.threads == 0) {
    placement.threads = std::min(fair_threads(allowed, users), std::max(1, core_quota() / node.size()));
    if (const int granted = positive_variable("SLURM_CPUS_PER_TASK"); granted > 0) {
      placement.threads = std::min(placement.threads, granted);
    }
  }
  const auto used = std::count_if(users.begin(), users.end(), [](Index count) { return count > 0; });
  placement.unused_cores = static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN) - used);
  return placement;
}

}  // namespace quinkit
