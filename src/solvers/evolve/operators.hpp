#pragma once

// The ways to make one candidate. Each is a single pass over its genes, and draws its own random numbers, which depend
// only on the island, the generation and the member.

#include <climits>

#include "core/draws.hpp"
#include "core/warp.hpp"
#include "solvers/evolve/space.hpp"

namespace quinkit::evolve {

/// What all operators know.
struct Parents {
  Box box;
  const double* rows;
  int size;
  CounterRandom random;
  Index generation;

  KOKKOS_FUNCTION const double* row(Index member) const { return rows + member * box.genes; }
  /// Those for the member as a whole, and those for each of its genes.
  KOKKOS_FUNCTION void draw(Index member, Draws& whole, Draws& by_gene) const {
    const RandomWords words = random.words(generation, static_cast<Word>(member), 0);
    whole = Draws{words.v[0], words.v[1]};
    by_gene = Draws{words.v[2], words.v[3]};
  }
  KOKKOS_FUNCTION int forced_gene(Word word) const { return box.free[scaled_to(word, box.free_count)]; }
};

/// Between 0 and 1, and never either.
QUINKIT_PORTABLE double fraction_from(Word word) { return (static_cast<std::int32_t>(word >> 1) + 0.5) * 0x1p-31; }
/// Half a word is below this with the given chance.
QUINKIT_PORTABLE Word bar_for(double chance) { return static_cast<Word>(chance * 0x1p31); }

/// A gene that leaves its range goes halfway from its parent to the bound.
QUINKIT_PORTABLE double repaired(double value, double parent, double low, double high) {
  const double bound = value < low ? low : high;
  return value >= low && value <= high ? value : parent + (bound - parent) / 2;
}

/// Draws members that differ from each other and from the first, each set being equally likely.
class DistinctMembers {
 public:
  KOKKOS_FUNCTION explicit DistinctMembers(int first) : taken_{first, INT_MAX, INT_MAX, INT_MAX, INT_MAX, INT_MAX} {}

  /// Up to five times. Those taken must be below `size`.
  KOKKOS_FORCEINLINE_FUNCTION int next(Word word, int size) {
    auto drawn = static_cast<int>(scaled_to(word, size - count_++));
    for (const int other : taken_) drawn += drawn >= other ? 1 : 0;
    int larger = drawn;
    for (int& other : taken_) {
      const int smaller = other < larger ? other : larger;
      larger = other < larger ? larger : other;
      other = smaller;
    }
    return drawn;
  }

 private:
  /// Ascending.
  int taken_[6];
  int count_ = 1;
};

/// Takes `mutant(j)` where `crosses(j)`, and the parent's gene elsewhere.
template <int AtOnce = 1, class Lanes, class Crosses, class Mutant>
KOKKOS_FORCEINLINE_FUNCTION void cross(Lanes warp, Box box, const double* parent, const Crosses& crosses,
                                       const Mutant& mutant, double* trial) {
  const auto gene = [&](int j) {
    const double own = parent[j];
    const double changed = repaired(mutant(j), own, box.low[j], box.high[j]);
    return crosses(j) ? changed : own;
  };
  int first = 0;
#ifdef __CUDA_ARCH__
  constexpr int at_once = AtOnce;  // no store comes between their loads, so all are in flight together
  for (; AtOnce > 1 && first + at_once * Lanes::size <= box.genes; first += at_once * Lanes::size) {
    double genes[at_once];
#pragma unroll
    for (int i = 0; i < at_once; ++i) genes[i] = gene(first + i * Lanes::size + warp.lane);
#pragma unroll
    for (int i = 0; i < at_once; ++i) trial[first + i * Lanes::size + warp.lane] = genes[i];
  }
#else
#pragma omp simd
#endif
  for (int j = first + warp.lane; j < box.genes; j += Lanes::size) trial[j] = gene(j);
  warp.sync();
}

/// A Latin hypercube: each gene has one member in each of `size` equal ranges.
struct LatinStart {
  Parents parents;

  KOKKOS_FUNCTION void operator()(Index member, Warp warp, double* trial) const {
    Draws whole;
    Draws by_gene;
    parents.draw(member, whole, by_gene);
    const Box box = parents.box;
    warp.each(box.genes, [&](int j) {
      const RandomWords order = parents.random.words(0, j, 1);
      const Index range = shuffled(member, parents.size, std::uint64_t{order.v[0]} << 32 | order.v[1]);
      const double value =
          box.low[j] +
          (box.high[j] - box.low[j]) * ((static_cast<double>(range) + fraction_from(by_gene.word(j))) / parents.size);
      trial[j] = value < box.high[j] ? value : box.high[j];
    });
  }
};

/// Classic differential evolution.
struct Differential {
  Parents parents;
  Strategy strategy;
  double f;
  double cr;
  int best;

  template <class Lanes>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index member, Lanes warp, double* trial) const {
    Draws whole;
    Draws by_gene;
    parents.draw(member, whole, by_gene);
    const Box box = parents.box;
    const double* const own = parents.row(member);
    const double weight = f;
    const Word bar = bar_for(cr);
    const int forced = parents.forced_gene(whole.word(0));
    const auto binomial = [&](int j) { return static_cast<bool>(int{by_gene.word(j) >> 1 < bar} | int{j == forced}); };

    DistinctMembers others(static_cast<int>(member));
    const double* const plus = parents.row(others.next(whole.word(1), parents.size));
    const double* const minus = parents.row(others.next(whole.word(2), parents.size));
    const double* const base = parents.row(parents_of(strategy) > 2 ? others.next(whole.word(3), parents.size) : best);
    const auto one_difference = [&](int j) { return std::fma(weight, plus[j] - minus[j], base[j]); };
    if (strategy == Strategy::rand_2_bin) {
      const double* const more = parents.row(others.next(whole.word(4), parents.size));
      const double* const less = parents.row(others.next(whole.word(5), parents.size));
      cross(
          warp, box, own, binomial, [&](int j) { return std::fma(weight, more[j] - less[j], one_difference(j)); },
          trial);
    } else if (strategy == Strategy::current_to_best_1_bin) {
      cross(
          warp, box, own, binomial,
          [&](int j) { return std::fma(weight, (base[j] - own[j]) + (plus[j] - minus[j]), own[j]); }, trial);
    } else if (strategy == Strategy::rand_1_exp) {
      int length = 1;
      while (length < box.genes && by_gene.word(length) >> 1 < bar) ++length;
      cross(
          warp, box, own, [&](int j) { return (j < forced ? j + box.genes : j) - forced < length; }, one_difference,
          trial);
    } else {
      cross<4>(warp, box, own, binomial, one_difference, trial);
    }
  }
};

struct Rates {
  double f;
  /// In a memory, a negative one stands for 0 from now on.
  double cr;
};

/// L-SHADE's current-to-pbest/1/bin. The members are in order of fitness.
struct Adaptive {
  static constexpr int memories = 6;

  Parents parents;
  const double* archive;
  int archived;
  Rates memory[memories];
  /// Gets each member's.
  Rates* used;

  KOKKOS_FUNCTION Rates draw_rates(Draws whole) const {
    const Rates centre = memory[scaled_to(whole.word(4), memories)];
    double f = 0;
    for (Word attempt = 6; f <= 0; ++attempt)
      f = centre.f + 0.1 * std::tan(3.141592653589793 * (fraction_from(whole.word(attempt)) - 0.5));
    const double cr = centre.cr < 0 ? 0 : centre.cr + 0.1 * normal_from(whole.word(5));
    return Rates{f < 1 ? f : 1, cr < 0 ? 0 : cr > 1 ? 1 : cr};
  }

  KOKKOS_FUNCTION void operator()(Index member, Warp warp, double* trial) const {
    Draws whole;
    Draws by_gene;
    parents.draw(member, whole, by_gene);
    const Rates rates = used[member] = draw_rates(whole);
    const auto leaders = static_cast<Word>((Index{11} * parents.size + 50) / 100);
    DistinctMembers others(static_cast<int>(member));
    const double* const own = parents.row(member);
    const double* const leader = parents.row(scaled_to(whole.word(3), leaders < 2 ? 2 : leaders));
    const double* const plus = parents.row(others.next(whole.word(1), parents.size));
    const Index other = others.next(whole.word(2), parents.size + archived);
    const double* const minus =
        other < parents.size ? parents.row(other) : archive + (other - parents.size) * parents.box.genes;
    const Word bar = bar_for(rates.cr);
    const int forced = parents.forced_gene(whole.word(0));
    cross(
        warp, parents.box, own,
        [&](int j) { return static_cast<bool>(int{by_gene.word(j) >> 1 < bar} | int{j == forced}); },
        [&](int j) { return std::fma(rates.f, (leader[j] - own[j]) + (plus[j] - minus[j]), own[j]); }, trial);
  }
};

/// A genetic algorithm's child: a blend of two parents (BLX-0.5), with about one gene mutated on a random scale.
struct Breeding {
  Parents parents;
  /// Two for each child.
  const int* chosen;
  double cr;

  KOKKOS_FUNCTION void operator()(Index member, Warp warp, double* trial) const {
    Draws whole;
    Draws by_gene;
    parents.draw(member, whole, by_gene);
    const Box box = parents.box;
    const double* const mother = parents.row(chosen[2 * member]);
    const double* const father = whole.word(0) >> 1 < bar_for(cr) ? parents.row(chosen[2 * member + 1]) : mother;
    const double scale = std::exp2(-2 - 18 * fraction_from(whole.word(1)) * fraction_from(whole.word(2)));
    const Word bar = bar_for(1.0 / (box.free_count + 1));
    cross(
        warp, box, mother, [](int) { return true; },
        [&](int j) {
          const double blend = std::fma(2 * fraction_from(by_gene.word(3 * j)) - 0.5, father[j] - mother[j], mother[j]);
          const double jump = scale * (box.high[j] - box.low[j]) * normal_from(by_gene.word(3 * j + 1));
          return blend + (by_gene.word(3 * j + 2) >> 1 < bar ? jump : 0);
        },
        trial);
  }
};

}  // namespace quinkit::evolve
