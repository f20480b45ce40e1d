#include "solvers/evolve/island.hpp"

#include <utility>

#include "core/random.hpp"

namespace quinkit::evolve {
namespace {

struct Given {
  Parents parents;

  KOKKOS_FUNCTION void operator()(Index member, Warp warp, double* trial) const {
    warp.each(parents.box.genes, [&](int j) { trial[j] = parents.row(member)[j]; });
  }
};

Index offspring_of(const Island& island, Index generation) {
  return generation == 0 ? island.size() : island.offspring();
}

template <class Use>
void share_out(const IslandList& islands, Index generation, const Trials& trials, const Use& use) {
  Index first = 0;
  for (const std::unique_ptr<Island>& island : islands) {
    const Index count = std::min(offspring_of(*island, generation), trials.count - first);
    use(*island, Trials{trials.rows + first * island->genes(), trials.fitness + first, count});
    first += count;
  }
}

}  // namespace

Island::Island(const Space& space, const Plan& plan, Index number, std::optional<Inline> objective)
    : plan_(plan),
      box_(space.box()),
      number_(number),
      size_(share(plan.members, plan.island_count, number).size()),
      random_(RandomStream(plan.seed, "evolve").branch(number).for_kernels()),
      inline_(objective),
      rows_(size_ * box_.genes),
      fitness_(size_) {}

void Island::propose(Index generation, const Trials& trials) {
  if (generation > 0) return vary(generation, trials);
  make_trials(LatinStart{parents(0)}, trials);
  std::vector<double> given;  // the islands take the initial candidates in turn
  for (Index first = number_ * box_.genes; first < std::ssize(plan_.initial);
       first += plan_.island_count * box_.genes) {
    for (int j = 0; j < box_.genes; ++j) given.push_back(encoded(plan_.genes[j], plan_.initial[first + j]));
  }
  rows_.copy_in(0, given.data(), std::ssize(given));
  make_trials(Given{parents(0)}, Trials{trials.rows, trials.fitness, std::ssize(given) / box_.genes});
}

void Island::accept(Index generation, const Trials& trials, double spent) {
  if (generation > 0) {
    select(generation, trials, spent);
    return note_best();
  }
  copy_values<Device, Device>(rows_.data(), trials.rows, size_ * box_.genes);
  copy_values<Device, Device>(&fitness_.data()->violation, &trials.fitness->violation, 2 * size_);
  settle();
  Island::note_best();
}

std::vector<Fitness> Island::take_history() { return std::exchange(history_, std::vector<Fitness>()); }

std::vector<double> Island::emigrant() const {
  const Extremes now = extremes();
  std::vector<double> member =
      rows_.to_vector(Range{Index{now.best_member} * box_.genes, Index{now.best_member + 1} * box_.genes});
  member.push_back(now.best.violation);
  member.push_back(now.best.value);
  return member;
}

void Island::immigrate(std::span<const double> immigrant) {
  const Extremes now = extremes();
  const Fitness fitness{immigrant[box_.genes], immigrant[box_.genes + 1]};
  if (!fitness.beats(now.worst)) return;
  rows_.copy_in(Index{now.worst_member} * box_.genes, immigrant.data(), box_.genes);
  fitness_.copy_in(now.worst_member, &fitness, 1);
  settle();
}

std::vector<double> Island::save() const {
  std::vector<double> saved = rows_.to_vector(Range{0, size_ * box_.genes});
  saved.insert(saved.begin(), static_cast<double>(size_));
  for (const Fitness& fitness : fitness_.to_vector(Range{0, size_})) {
    saved.push_back(fitness.violation);
    saved.push_back(fitness.value);
  }
  return saved;
}

void Island::restore(std::span<const double>& saved) {
  size_ = static_cast<Index>(saved[0]);
  rows_.copy_in(0, &saved[1], size_ * box_.genes);
  fitness_.copy_in(0, reinterpret_cast<const Fitness*>(&saved[1 + size_ * box_.genes]), size_);
  saved = saved.subspan(1 + size_ * (box_.genes + 2));
}

Index offspring_of(const IslandList& islands, Index generation) {
  Index all = 0;
  for (const std::unique_ptr<Island>& island : islands) all += offspring_of(*island, generation);
  return all;
}

void propose(const IslandList& islands, Index generation, const Trials& trials) {
  share_out(islands, generation, trials, [&](Island& island, const Trials& own) { island.propose(generation, own); });
}

void accept(const IslandList& islands, Index generation, const Trials& trials, double spent) {
  share_out(islands, generation, trials,
            [&](Island& island, const Trials& own) { island.accept(generation, own, spent); });
}

void migrate(const IslandList& islands, std::vector<double> arriving) {
  for (const std::unique_ptr<Island>& island : islands) island->immigrate(std::exchange(arriving, island->emigrant()));
}

std::unique_ptr<Island> make_island(const Space& space, const Plan& plan, Index number,
                                    std::optional<Inline> objective) {
  const auto make = plan.algorithm == Algorithm::de   ? make_de_island
                    : plan.algorithm == Algorithm::ga ? make_ga_island
                                                      : make_lshade_island;
  return make(space, plan, number, objective);
}

}  // namespace quinkit::evolve
