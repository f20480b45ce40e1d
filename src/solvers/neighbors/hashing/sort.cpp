#include "solvers/neighbors/cpu/kernels.hpp"
#include "solvers/neighbors/hashing/entries.hpp"
#ifdef KOKKOS_ENABLE_CUDA
#include <cub/device/device_radix_sort.cuh>
#else
#include <Kokkos_Sort.hpp>
#endif

namespace quinkit::neighbors {
namespace {

struct Trim {
  const Entry* from;
  Index size;
  Index reservoir;
  Entry* into;
  Index* kept;

  KOKKOS_FUNCTION void operator()(Index at, Index& place, bool is_final) const {
    const BucketKey key = key_of(from[at]);
    const bool stays = key != no_key && (at < reservoir || key_of(from[at - reservoir]) != key);
    if (is_final && stays) into[place] = from[at];
    place += stays ? 1 : 0;
    if (is_final && at == size - 1) *kept = place;
  }
};

/// May overwrite `from`.
void sort_into(Entry* from, Entry* into, Index size, [[maybe_unused]] DeviceArray<char>& scratch) {
#ifdef KOKKOS_ENABLE_CUDA
  std::size_t bytes = 0;
  const auto count = static_cast<int>(size);
  check_cuda(cub::DeviceRadixSort::SortKeys(nullptr, bytes, from, into, count));
  scratch.resize(static_cast<Index>(bytes));
  check_cuda(cub::DeviceRadixSort::SortKeys(scratch.data(), bytes, from, into, count, 0, 64, Device().cuda_stream()));
#else
  Kokkos::sort(Vector<Entry>(from, size));
  copy_values<Device, Device>(into, from, size);
#endif
}

}  // namespace

void sort_runs(SortedTables& tables, Index reservoir, DeviceArray<Entry>& spare, DeviceArray<char>& scratch) {
  if constexpr (is_host<Device>) return cpu::sort_runs(tables, reservoir);
  DeviceArray<Index> kept(std::vector<Index>(tables.runs.size()));
  for (std::size_t table = 0; table < tables.runs.size(); ++table) {
    const Range run = tables.runs[table];
    if (run.size() == 0) continue;
    Entry* const entries = tables.entries.data() + run.begin;
    spare.resize(run.size());
    sort_into(entries, spare.data(), run.size(), scratch);
    Kokkos::parallel_scan("quinkit::neighbors::trim", Loop(0, run.size()),
                          Trim{spare.data(), run.size(), reservoir, entries, kept.data() + table});
  }
  const std::vector<Index> sizes = kept.to_vector();
  for (std::size_t table = 0; table < sizes.size(); ++table)
    tables.runs[table].end = tables.runs[table].begin + sizes[table];
}

}  // namespace quinkit::neighbors
