#include "solvers/evolve/operators.hpp"

#include <map>

#include "core/random.hpp"
#include "solvers/evolve/selection.hpp"
#include "support.hpp"

namespace quinkit::evolve {
namespace {

constexpr Index draws = 60'000;

template <class Operator>
struct Repeat {
  Operator make;
  Index member;
  double* trials;

  KOKKOS_FUNCTION void operator()(Index item, Warp warp, Scratch /*scratch*/) const {
    Operator own = make;
    if (member >= 0) own.parents.generation = item;
    own(member >= 0 ? member : item, warp, trials + item * make.parents.box.genes);
  }
};

/// One member's trials of many generations; or, for member -1, all members' of one.
template <class Operator>
std::vector<double> trials_of(const Operator& make, Index member, Index count) {
  const DeviceArray<double> trials(count * make.parents.box.genes);
  WarpLauncher().run("quinkit::test", count, {}, Repeat<Operator>{make, member, trials.data()});
  return trials.to_vector();
}

CounterRandom random_words() { return RandomStream(1, "test").for_kernels(); }

void check_share(double count, double chance, Index total = draws) {
  const auto expected = chance * static_cast<double>(total);
  CHECK(std::abs(count - expected) <= 4.5 * std::sqrt(expected * (1 - chance)) + 1e-9);
}

TEST_CASE("a trial's three parents differ from each other and from the member, and all are equally likely") {
  const Space space(std::vector<Gene>(1, Gene{-1e9, 1e9}));
  const std::vector<double> members{1, 10, 100, 1000, 10'000};
  const DeviceArray<double> rows(members);
  std::map<double, int> counts;
  for (const double trial : trials_of(
           Differential{Parents{space.box(), rows.data(), 5, random_words()}, Strategy::rand_1_bin, 0.5, 0}, 2, draws))
    ++counts[trial];
  CHECK(counts.size() == 24);
  for (const int a : {0, 1, 3, 4}) {
    for (const int b : {0, 1, 3, 4}) {
      for (const int c : {0, 1, 3, 4}) {
        if (a != b && b != c && a != c) check_share(counts[members[a] + (members[b] - members[c]) / 2], 1.0 / 24);
      }
    }
  }
}

TEST_CASE("crossover takes a forced gene and others at its rate, and repair halves the way to the bound") {
  constexpr int genes = 37;
  const Space space(std::vector<Gene>(genes, Gene{0, 1}));
  std::vector<double> members(Index{4} * genes, 5);  // every mutant of member 0 is then 5
  std::fill_n(members.begin(), genes, 0.5);
  const DeviceArray<double> rows(members);
  for (const Strategy strategy : {Strategy::rand_1_bin, Strategy::rand_1_exp}) {
    const std::vector<double> trials =
        trials_of(Differential{Parents{space.box(), rows.data(), 4, random_words()}, strategy, 0.5, 0.3}, 0, draws);
    std::vector<int> by_gene(genes);
    std::vector<int> by_count(genes + 1);
    for (Index trial = 0; trial < draws; ++trial) {
      int count = 0;
      for (int j = 0; j < genes; ++j) {
        by_gene[j] += trials[trial * genes + j] == 0.75 ? 1 : 0;
        count += trials[trial * genes + j] != 0.5 ? 1 : 0;
      }
      ++by_count[count];
    }
    const bool is_binomial = strategy == Strategy::rand_1_bin;
    for (const int count : by_gene) check_share(count, is_binomial ? (1 + 0.3 * (genes - 1)) / genes : 1 / 0.7 / genes);
    CHECK(by_count[0] == 0);
    double chance = is_binomial ? std::pow(0.7, genes - 1) : 0.7;
    for (int more = 0; more < 20; ++more) {
      if (chance * draws > 30) check_share(by_count[1 + more], chance);
      chance *= is_binomial ? (genes - 1.0 - more) / (more + 1) * 0.3 / 0.7 : 0.3;
    }
  }
}

TEST_CASE("the start is a Latin hypercube") {
  constexpr int size = 101;
  const Space space(std::vector<Gene>(3, Gene{0, size}));
  const std::vector<double> start =
      trials_of(LatinStart{Parents{space.box(), nullptr, size, random_words()}}, -1, size);
  std::vector<int> counts(Index{3} * size);
  int alike = 0;
  for (int at = 0; at < 3 * size; ++at) {
    ++counts.at(at % 3 * size + static_cast<int>(start[at]));
    alike += at % 3 > 0 && std::floor(start[at]) == std::floor(start[at - 1]) ? 1 : 0;
  }
  CHECK(counts == std::vector<int>(counts.size(), 1));
  CHECK(alike < 10);
}

void check_chances(const std::vector<Fitness>& members, int entrants, const std::vector<double>& chances) {
  const DeviceArray<Fitness> fitness(members);
  const DeviceArray<int> chosen(draws);
  const Drawing drawing{fitness.data(), static_cast<int>(members.size()), random_words(), 7, chosen.data(), draws};
  DeviceArray<Index> sums;
  entrants > 0 ? select_by_tournament(drawing, entrants)
               : select_by_roulette(drawing, extremes_of(fitness.data(), fitness.size()), sums);
  const std::vector<int> picks = chosen.to_vector();
  for (int member = 0; member < std::ssize(members); ++member)
    check_share(static_cast<double>(std::count(picks.begin(), picks.end(), member)), chances[member]);
}

std::vector<Fitness> feasible(const std::vector<double>& values) {
  std::vector<Fitness> members(values.size());
  std::transform(values.begin(), values.end(), members.begin(), [](double value) { return Fitness::of(value, 0); });
  return members;
}

TEST_CASE("a tournament picks by rank") {
  check_chances(feasible({3, NAN, -HUGE_VAL, 1}), 3, {7.0 / 64, 1.0 / 64, 37.0 / 64, 19.0 / 64});
}

TEST_CASE("roulette picks in proportion to the lead over the worst") {
  check_chances(feasible({-7, NAN, -1, -4, HUGE_VAL, -2}), 0, {0.6, 0, 0, 0.3, 0, 0.1});
  check_chances(feasible({5, 5, NAN, 5}), 0, {1.0 / 3, 1.0 / 3, 0, 1.0 / 3});
  check_chances(feasible({-HUGE_VAL, 0, -1e308, -HUGE_VAL}), 0, {0.5, 0, 0, 0.5});
  check_chances(feasible({1.7e308, 0, -1.7e308}), 0, {0, 1.0 / 3, 2.0 / 3});
  check_chances(feasible({NAN, NAN}), 0, {0.5, 0.5});
  check_chances({Fitness{3, 0}, Fitness{0, 9}, Fitness{1, 0}}, 0, {0, 1, 0});
  check_chances({Fitness{4, 0}, Fitness{1, 9}, Fitness{3, 0}}, 0, {0, 0.75, 0.25});
}

}  // namespace
}  // namespace quinkit::evolve
