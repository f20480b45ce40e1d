#include "solvers/determinant/batch.hpp"

#include <optional>

#include "core/runtime.hpp"
#include "core/threads.hpp"
#include "solvers/determinant/copies.hpp"
#include "solvers/determinant/cpu/lane_eliminator.hpp"
#include "solvers/determinant/panel.hpp"

namespace quinkit::determinant {
namespace {

template <class T>
void eliminate_in_lanes(const Batch<T>& batch) {
  constexpr int lanes = cpu::Lanes<T>::count;
  const Index block = lanes * divide_up(1 << 13, batch.order * batch.order + 1);
  std::vector<std::optional<cpu::LaneEliminator<T>>> eliminators(thread_count());
  for_each_block("quinkit::determinant::eliminate_in_lanes", batch.count, block, [&](Range matrices, int thread) {
    cpu::LaneEliminator<T>& eliminator =
        eliminators[thread] ? *eliminators[thread] : eliminators[thread].emplace(batch);
    for (Index first = matrices.begin; first < matrices.end; first += lanes)
      eliminator.eliminate(overlap(matrices, {first, first + lanes}));
  });
}

/// Each thread factors whole matrices with a serial BLAS, whose bits do not depend on the number of threads.
template <class T>
void eliminate_in_turn(const Batch<T>& batch) {
  const Index n = batch.order;
  const SerialBlas serial;
  std::vector<Array> storage(thread_count());
  for_each_block("quinkit::determinant::eliminate_in_turn", batch.count, 1, [&](Range one, int thread) {
    if (storage[thread].total_rows() == 0)
      storage[thread] = Array::whole({Element::Kind::real, sizeof(T)}, {n, padded_pitch(n)});
    const Block<T> work{storage[thread].data<T>(), n, n, padded_pitch(n)};
    std::vector<Pivot> pivots(n);
    transpose(Device(), Block<T>{batch.matrix(one.begin), n, n, n}, work);
    factor_on_host(batch.method, work, pivots);
    BatchTally<T> tally;
    for (int step = 0; step < n; ++step) tally.take(batch, step, pivots[step].value, pivots[step].row != step);
    tally.store(batch, one.begin);
  });
}

}  // namespace

template <class T>
void eliminate(const Batch<T>& batch) {
  constexpr Index break_even = is_complex<T> ? 128 : 192;  // measured
  if constexpr (!is_host<Device>) {
    eliminate_portably(batch);
  } else if (batch.order <= break_even || !blas_runs_in_threads()) {
    eliminate_in_lanes(batch);
  } else {
    eliminate_in_turn(batch);
  }
}

#define QUINKIT_INSTANTIATE(T) template void eliminate(const Batch<T>&);
QUINKIT_FOR_EACH_SCALAR(QUINKIT_INSTANTIATE)
#undef QUINKIT_INSTANTIATE

}  // namespace quinkit::determinant
