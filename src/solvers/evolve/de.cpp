#include <bit>
#include <cstring>

#include "solvers/evolve/island.hpp"

namespace quinkit::evolve {
namespace {

/// Maps doubles to integers in the same order, and back.
KOKKOS_INLINE_FUNCTION Index flip_negative(Index bits) { return bits < 0 ? bits ^ 0x7fffffffffffffff : bits; }
constexpr Index no_value = 0x7fffffffffffffff;

KOKKOS_INLINE_FUNCTION void lower_to(Index* least, Fitness fitness) {
  Index bits = 0;
  std::memcpy(&bits, &fitness.value, sizeof bits);
  if (fitness.violation == 0 && flip_negative(bits) < *static_cast<volatile Index*>(least))
    Kokkos::atomic_fetch_min(least, flip_negative(bits));
}

/// A whole generation in one pass: the trial vector, its value, the selection, and the best value of all.
/// On a GPU it waits for memory. Knowing that the strategy is the classic one leaves registers for more warps.
template <bool IsClassic>
struct Generation {
  static constexpr int resident_blocks = IsClassic ? 8 : 6;

  Differential make;
  Inline objective;
  Index active;
  Fitness* fitness;
  /// The generation before, which is brought up to date only where it `differs`.
  double* next;
  bool* differs;
  Index* least;

  KOKKOS_FUNCTION void operator()(Index member, Warp warp, Scratch scratch) const {
    evolve(member, warp, scratch.for_values<double>(make.parents.box.genes));
  }

  KOKKOS_FUNCTION void operator()(Index member) const {
    double trial[OneLane::most_genes];
    evolve(member, OneLane(), trial);
  }

  template <class Lanes>
  KOKKOS_FORCEINLINE_FUNCTION void evolve(Index member, Lanes warp, double* trial) const {
    const int genes = make.parents.box.genes;
    const double* survivor = make.parents.row(member);
    Fitness best = fitness[member];
    const bool differed = differs[member];
    bool is_new = false;
    if (member < active) {
      Differential known = make;
      if (IsClassic) known.strategy = Strategy::rand_1_bin;
      known(member, warp, trial);
      if (const Fitness own = objective(warp, trial, genes); !best.beats(own)) {
        survivor = trial;
        best = own;
        is_new = true;
      }
    }
    if (is_new || differed) warp.each(genes, [&](int j) { next[member * genes + j] = survivor[j]; });
    if (warp.lane > 0) return;
    if (is_new || differed) {
      fitness[member] = best;
      differs[member] = is_new;
    }
    lower_to(least, best);
  }
};

struct KeepBetter {
  Trials trials;
  int genes;
  double* rows;
  Fitness* fitness;
  Index* least;

  KOKKOS_FUNCTION void operator()(Index member, Warp warp, Scratch /*scratch*/) const {
    Fitness best = fitness[member];
    if (member < trials.count && !best.beats(trials.fitness[member])) {
      warp.each(genes, [&](int j) { rows[member * genes + j] = trials.rows[member * genes + j]; });
      fitness[member] = best = trials.fitness[member];
    }
    if (warp.lane == 0) lower_to(least, best);
  }
};

class DeIsland final : public Island {
 public:
  DeIsland(const Space& space, const Plan& plan, Index number, std::optional<Inline> objective)
      : Island(space, plan, number, objective),
        next_(objective ? rows_.size() : 0),
        differs_(objective ? size_ : 0),
        least_(256) {
    DeIsland::settle();
    least_.fill(no_value);
  }

  std::vector<Fitness> take_history() override {
    fetch_least();
    return Island::take_history();
  }

 private:
  Differential operator_for(Index generation) const {
    const int best = parents_of(plan_.strategy) == 2 ? extremes().best_member : 0;
    return Differential{parents(generation), plan_.strategy, plan_.f, plan_.cr, best};
  }

  void vary(Index generation, const Trials& trials) override {
    if (!inline_) make_trials(operator_for(generation), trials);
  }

  void select(Index generation, const Trials& trials, double /*spent*/) override {
    if (!inline_)
      return launcher_.run("quinkit::evolve::keep_better", size_, {},
                           KeepBetter{trials, box_.genes, rows_.data(), fitness_.data(), least_.data() + noted_});
    const Differential make = operator_for(generation);
    if (make.strategy == Strategy::rand_1_bin) {
      run_generation<true>(make, trials.count);
    } else {
      run_generation<false>(make, trials.count);
    }
  }

  void settle() override { differs_.fill(true); }

  void note_best() override {
    if (plan_.is_constrained) return Island::note_best();
    if (++noted_ == least_.size()) fetch_least();
  }

  void fetch_least() {
    if (noted_ == 0) return;
    for (const Index key : least_.to_vector(Range{0, noted_}))
      history_.push_back(Fitness::of(std::bit_cast<double>(flip_negative(key)), 0));
    least_.fill(no_value);
    noted_ = 0;
  }

  template <bool IsClassic>
  void run_generation(const Differential& make, Index active) {
    const Generation<IsClassic> generation{
        make, *inline_, active, fitness_.data(), next_.data(), differs_.data(), least_.data() + noted_};
    if (Warp::size > 1 && box_.genes <= OneLane::most_genes) {
      Kokkos::parallel_for("quinkit::evolve::generation", Loop(0, size_), generation);
    } else {
      launcher_.run("quinkit::evolve::generation", size_, ScratchSize{Index{8} * box_.genes}, generation);
    }
    std::swap(rows_, next_);
  }

  DeviceArray<double> next_;
  DeviceArray<bool> differs_;
  /// The best value of each generation, which stays on the device until it is wanted.
  DeviceArray<Index> least_;
  Index noted_ = 0;
};

}  // namespace

std::unique_ptr<Island> make_de_island(const Space& space, const Plan& plan, Index number,
                                       std::optional<Inline> objective) {
  return std::make_unique<DeIsland>(space, plan, number, objective);
}

}  // namespace quinkit::evolve
