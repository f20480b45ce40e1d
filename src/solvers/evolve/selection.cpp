#include "solvers/evolve/selection.hpp"

#ifdef KOKKOS_ENABLE_CUDA
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_scan.cuh>

#include "core/cuda_launch.hpp"
#endif

namespace quinkit::evolve {
namespace {

struct FindExtremes {
  using value_type = Extremes;

  const Fitness* fitness;

  KOKKOS_FUNCTION void operator()(Index member, Extremes& all) const {
    const Fitness own = fitness[member];
    const auto number = static_cast<int>(member);
    const bool counts = own.violation == 0 && own.value < HUGE_VAL;
    join(all, Extremes{own, own, number, number, counts ? own.value : -HUGE_VAL,
                       own.violation < HUGE_VAL ? own.violation : 0});
  }

  KOKKOS_FUNCTION void init(Extremes& all) const { all = Extremes(); }

  KOKKOS_FUNCTION void join(Extremes& all, const Extremes& other) const {
    if (other.best.beats(all.best) || (!all.best.beats(other.best) && other.best_member < all.best_member)) {
      all.best = other.best;
      all.best_member = other.best_member;
    }
    if (all.worst.beats(other.worst) || (!other.worst.beats(all.worst) && other.worst_member > all.worst_member)) {
      all.worst = other.worst;
      all.worst_member = other.worst_member;
    }
    all.highest_value = other.highest_value > all.highest_value ? other.highest_value : all.highest_value;
    all.highest_violation =
        other.highest_violation > all.highest_violation ? other.highest_violation : all.highest_violation;
  }

#if KOKKOS_VERSION < 40000
  KOKKOS_FUNCTION void join(volatile Extremes& all, const volatile Extremes& other) const {
    join(const_cast<Extremes&>(all), const_cast<const Extremes&>(other));
  }
#endif
};

struct Tournament {
  Drawing drawing;
  int entrants;

  KOKKOS_FUNCTION void operator()(Index pick) const {
    const RandomWords words = drawing.random.words(drawing.generation, static_cast<Word>(pick), 2);
    const Draws draws{words.v[0], words.v[1]};
    Word winner = scaled_to(draws.word(0), drawing.size);
    Fitness best = drawing.fitness[winner];
    for (int entrant = 1; entrant < entrants; ++entrant) {
      const Word other = scaled_to(draws.word(entrant), drawing.size);
      const Fitness own = drawing.fitness[other];
      if (!own.beats(best)) continue;
      winner = other;
      best = own;
    }
    drawing.chosen[pick] = static_cast<int>(winner);
  }
};

struct Weight {
  Extremes extremes;

  KOKKOS_FUNCTION Index operator()(Fitness own) const {
    constexpr double full = 0x1p32;
    const bool by_value = extremes.best.violation == 0;
    if (by_value && own.violation > 0) return 0;
    // Halves, so that no difference overflows.
    const double mine = (by_value ? own.value : own.violation) / 2;
    const double lowest = (by_value ? extremes.best.value : extremes.best.violation) / 2;
    const double highest = (by_value ? extremes.highest_value : extremes.highest_violation) / 2;
    if (mine == lowest) return static_cast<Index>(full);
    return mine < highest ? static_cast<Index>((highest - mine) / (highest - lowest) * full) : 0;
  }
};

#ifndef KOKKOS_ENABLE_CUDA
struct SumWeights {
  using value_type = Index;

  const Fitness* fitness;
  Weight weight;
  Index* sums;

  KOKKOS_FUNCTION void operator()(Index member, Index& sum, bool is_final) const {
    sum += weight(fitness[member]);
    if (is_final) sums[member] = sum;
  }
};
#endif

/// The sums, and a guide that says where each of some equal ranges of the total starts, so that a search is short.
struct Wheel {
  const Index* sums;
  int size;
  int* guide;
  Index ranges;

  /// The binary digits of a range's width.
  KOKKOS_FUNCTION int shift() const {
    const Index total = sums[size - 1];
    const int least =
        total < ranges ? 0 : std::ilogb(static_cast<double>(total)) - std::ilogb(static_cast<double>(ranges));
    return least + (total >> least >= ranges ? 1 : 0);
  }
  /// The first member from `found` to `last` whose sum is above the ball, or else `last`.
  KOKKOS_FUNCTION int search(Index ball, int found, int last) const {
    for (int rest = last - found + 1; rest > 1; rest -= rest / 2)
      found += sums[found + rest / 2 - 1] <= ball ? rest / 2 : 0;
    return found;
  }
  KOKKOS_FUNCTION void operator()(Index range) const { guide[range] = search(range << shift(), 0, size - 1); }
};

struct Spin {
  Drawing drawing;
  Wheel wheel;

  KOKKOS_FUNCTION void operator()(Index pick) const {
    const RandomWords words = drawing.random.words(drawing.generation, static_cast<Word>(pick), 2);
    const Index total = wheel.sums[drawing.size - 1];
    const double fraction = static_cast<double>(std::uint64_t{words.v[0]} << 21 | words.v[1] >> 11) * 0x1p-53;
    const auto drawn = static_cast<Index>(fraction * static_cast<double>(total));
    const Index ball = drawn < total ? drawn : total - 1;
    const Index range = ball >> wheel.shift();
    drawing.chosen[pick] = wheel.search(ball, wheel.guide[range], wheel.guide[range + 1]);
  }
};

}  // namespace

Extremes extremes_of(const Fitness* fitness, Index size) {
  Extremes extremes;
  const FindExtremes find{fitness};
  if (is_host<Device> && size < 4096) {  // quicker than waking the threads
    for (Index member = 0; member < size; ++member) find(member, extremes);
  } else {
    Kokkos::parallel_reduce("quinkit::evolve::extremes", Loop(0, size), find, extremes);
  }
  return extremes;
}

void select_by_tournament(const Drawing& drawing, int entrants) {
  Kokkos::parallel_for("quinkit::evolve::tournament", Loop(0, drawing.count), Tournament{drawing, entrants});
}

void select_by_roulette(const Drawing& drawing, const Extremes& extremes, DeviceArray<Index>& sums) {
  const Index ranges = drawing.size / 2 + 2;
#ifdef KOKKOS_ENABLE_CUDA  // where the scan of Kokkos takes several times as long
  const auto weights = thrust::make_transform_iterator(drawing.fitness, Weight{extremes});
  std::size_t scratch_bytes = 0;
  check_cuda(cub::DeviceScan::InclusiveSum(nullptr, scratch_bytes, weights, sums.data(), drawing.size));
  sums.resize(drawing.size + std::max(ranges / 2 + 1, divide_up(static_cast<Index>(scratch_bytes), 8)));
  check_cuda(cub::DeviceScan::InclusiveSum(sums.data() + drawing.size, scratch_bytes, weights, sums.data(),
                                           drawing.size, Device().cuda_stream()));
#else
  sums.resize(drawing.size + ranges / 2 + 1);
  Kokkos::parallel_scan("quinkit::evolve::sum_weights", Loop(0, drawing.size),
                        SumWeights{drawing.fitness, Weight{extremes}, sums.data()});
#endif
  const Wheel wheel{sums.data(), drawing.size, reinterpret_cast<int*>(sums.data() + drawing.size), ranges};
  Kokkos::parallel_for("quinkit::evolve::guide", Loop(0, ranges + 1), wheel);
  Kokkos::parallel_for("quinkit::evolve::roulette", Loop(0, drawing.count), Spin{drawing, wheel});
}

}  // namespace quinkit::evolve
