#include "solvers/evolve/island.hpp"

namespace quinkit::evolve {
namespace {

/// The children take the places of all members but the best.
struct Replace {
  Trials children;
  int genes;
  int elite;
  double* rows;
  Fitness* fitness;

  KOKKOS_FUNCTION void operator()(Index child, Warp warp, Scratch /*scratch*/) const {
    const Index member = child < elite ? child : child + 1;
    warp.each(genes, [&](int j) { rows[member * genes + j] = children.rows[child * genes + j]; });
    fitness[member] = children.fitness[child];
  }
};

class GaIsland final : public Island {
 public:
  using Island::Island;

  Index offspring() const override { return size_ - 1; }

  void restore(std::span<const double>& saved) override {
    Island::restore(saved);
    settle();
  }

 private:
  void vary(Index generation, const Trials& trials) override {
    chosen_.resize(2 * trials.count);
    const Drawing drawing{fitness_.data(), static_cast<int>(size_), random_,
                          generation,      chosen_.data(),          chosen_.size()};
    if (plan_.selection == Selection::roulette) {
      select_by_roulette(drawing, extremes_, sums_);
    } else {
      select_by_tournament(drawing, static_cast<int>(plan_.tournament_size));
    }
    make_trials(Breeding{parents(generation), chosen_.data(), plan_.cr}, trials);
  }

  void select(Index /*generation*/, const Trials& trials, double /*spent*/) override {
    launcher_.run("quinkit::evolve::replace", trials.count, {},
                  Replace{trials, box_.genes, extremes_.best_member, rows_.data(), fitness_.data()});
    settle();
  }

  void settle() override { extremes_ = extremes(); }
  void note_best() override { history_.push_back(extremes_.best); }

  Extremes extremes_;
  DeviceArray<int> chosen_;
  DeviceArray<Index> sums_;
};

}  // namespace

std::unique_ptr<Island> make_ga_island(const Space& space, const Plan& plan, Index number,
                                       std::optional<Inline> objective) {
  return std::make_unique<GaIsland>(space, plan, number, objective);
}

}  // namespace quinkit::evolve
