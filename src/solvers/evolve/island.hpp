#pragma once

#include <memory>

#include "solvers/evolve/builtins.hpp"
#include "solvers/evolve/loops.hpp"
#include "solvers/evolve/operators.hpp"
#include "solvers/evolve/selection.hpp"

namespace quinkit::evolve {

/// An objective that kernels can evaluate as they make a candidate.
struct Inline {
  Builtin function;
  double sign;

  template <class Lanes>
  KOKKOS_FUNCTION Fitness operator()(Lanes warp, const double* row, int genes) const {
    return Fitness::of(sign * builtin_value(function, warp, row, genes), 0);
  }
};

template <class Operator>
struct MakeTrials {
  Operator make;
  Trials trials;
  bool evaluates;
  Inline objective;

  KOKKOS_FUNCTION void operator()(Index member, Warp warp, Scratch /*scratch*/) const {
    double* const row = trials.rows + member * make.parents.box.genes;
    make(member, warp, row);
    if (evaluates) trials.fitness[member] = objective(warp, row, make.parents.box.genes);
  }
};

/// One population. Every algorithm keeps its best member.
class Island {
 public:
  Island(const Space& space, const Plan& plan, Index number, std::optional<Inline> objective);
  virtual ~Island() = default;

  Index size() const { return size_; }
  Index genes() const { return box_.genes; }
  /// How many candidates a whole generation has.
  virtual Index offspring() const { return size_; }

  /// Changes nothing that is saved, so it may be repeated. Generation 0 is the start. With an inline objective, the
  /// trials need no evaluation after it.
  void propose(Index generation, const Trials& trials);
  /// `spent` is the share of the budget that is used with these trials.
  void accept(Index generation, const Trials& trials, double spent);

  /// The best fitness after each generation since the last call.
  virtual std::vector<Fitness> take_history();
  Extremes extremes() const { return extremes_of(fitness_.data(), size_); }

  /// The best member's genes, and then its violation and its value.
  std::vector<double> emigrant() const;
  /// It replaces the worst member, if it is better.
  void immigrate(std::span<const double> immigrant);

  virtual std::vector<double> save() const;
  /// Takes what it needs off the front.
  virtual void restore(std::span<const double>& saved);

 protected:
  Parents parents(Index generation) const {
    return Parents{box_, rows_.data(), static_cast<int>(size_), random_, generation};
  }
  virtual void vary(Index generation, const Trials& trials) = 0;
  virtual void select(Index generation, const Trials& trials, double spent) = 0;
  /// After the members have changed in another way than by `select`.
  virtual void settle() {}
  virtual void note_best() { history_.push_back(extremes().best); }

  template <class Operator>
  void make_trials(const Operator& make, const Trials& trials) {
    launcher_.run("quinkit::evolve::make_trials", trials.count, {},
                  MakeTrials<Operator>{make, trials, inline_.has_value(), inline_.value_or(Inline())});
  }

  const Plan& plan_;
  Box box_;
  Index number_;
  Index size_;
  CounterRandom random_;
  std::optional<Inline> inline_;
  DeviceArray<double> rows_;
  DeviceArray<Fitness> fitness_;
  std::vector<Fitness> history_;
  WarpLauncher launcher_;
};

using IslandList = std::vector<std::unique_ptr<Island>>;

/// How many candidates these islands have in a whole generation.
Index offspring_of(const IslandList& islands, Index generation);
/// The islands take their trials in turn, so the last go short where the budget ends.
void propose(const IslandList& islands, Index generation, const Trials& trials);
void accept(const IslandList& islands, Index generation, const Trials& trials, double spent);

/// Each island takes the best of the one before, and the first takes `arriving`.
void migrate(const IslandList& islands, std::vector<double> arriving);

/// Of the plan's algorithm.
std::unique_ptr<Island> make_island(const Space& space, const Plan& plan, Index number,
                                    std::optional<Inline> objective);
std::unique_ptr<Island> make_de_island(const Space& space, const Plan& plan, Index number,
                                       std::optional<Inline> objective);
std::unique_ptr<Island> make_lshade_island(const Space& space, const Plan& plan, Index number,
                                           std::optional<Inline> objective);
std::unique_ptr<Island> make_ga_island(const Space& space, const Plan& plan, Index number,
                                       std::optional<Inline> objective);

}  // namespace quinkit::evolve
