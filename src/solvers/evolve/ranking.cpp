#include "solvers/evolve/ranking.hpp"

#include <algorithm>
#ifdef KOKKOS_ENABLE_CUDA
#include <cub/device/device_merge_sort.cuh>
#endif

#include "solvers/evolve/loops.hpp"

namespace quinkit::evolve {
namespace {

struct Number {
  const Fitness* fitness;
  Ranked* ranked;

  KOKKOS_FUNCTION void operator()(Index member) const { ranked[member] = Ranked{fitness[member], member}; }
};

struct ComesFirst {
  KOKKOS_FUNCTION bool operator()(const Ranked& a, const Ranked& b) const { return a.fitness.beats(b.fitness); }
};

}  // namespace

const Ranked* Ranking::of(const Fitness* fitness, Index count) {
  ranked_.resize(count);
  each_item("quinkit::evolve::number", count, Number{fitness, ranked_.data()});
#ifdef KOKKOS_ENABLE_CUDA
  std::size_t bytes = 0;
  const auto size = static_cast<int>(count);
  check_cuda(cub::DeviceMergeSort::StableSortKeys(nullptr, bytes, ranked_.data(), size, ComesFirst()));
  scratch_.resize(static_cast<Index>(bytes) + 1);
  check_cuda(
      cub::DeviceMergeSort::StableSortKeys(scratch_.data(), bytes, ranked_.data(), size, ComesFirst(), main_stream()));
#else
  std::vector<Ranked> on_host = ranked_.to_vector();
  std::stable_sort(on_host.begin(), on_host.end(), ComesFirst());
  ranked_.assign(on_host);
#endif
  return ranked_.data();
}

}  // namespace quinkit::evolve
