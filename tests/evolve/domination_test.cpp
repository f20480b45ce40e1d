#include "solvers/evolve/pareto/domination.hpp"

#include "core/random.hpp"
#include "support.hpp"

namespace quinkit::evolve {
namespace {

TEST_CASE("a candidate's front is one after the last of those that dominate it") {
  const RandomStream random(1, "test");
  for (const Index objectives : {2, 3, 5}) {
    Scores scores{objectives};
    for (Index at = 0; at < 200 * (objectives + 1); ++at)
      scores.numbers.push_back(at % (objectives + 1) == 0 ? 0 : static_cast<double>(random.below(9, at)));
    std::vector<Index> places(scores.size(), -1);
    const std::vector<std::vector<Index>> fronts = sort_into_fronts(scores);
    for (Index place = 0; place < std::ssize(fronts); ++place) {
      for (const Index member : fronts[place]) places[member] = place;
    }
    for (Index own = 0; own < scores.size(); ++own) {
      Index expected = 0;
      for (Index other = 0; other < scores.size(); ++other) {
        bool is_no_worse = true;
        bool is_ahead = other < own;
        for (Index k = 0; k < objectives; ++k) {
          is_no_worse = is_no_worse && scores.value(other, k) <= scores.value(own, k);
          is_ahead = is_ahead || scores.value(other, k) < scores.value(own, k);
        }
        if (is_no_worse && is_ahead) expected = std::max(expected, places[other] + 1);
      }
      CHECK(places[own] == expected);
    }
  }
}

TEST_CASE("thinning keeps a front's ends and one of a cluster, and the infeasible come last") {
  const Scores scores{2, {0, 0, 10, 0, 4.9, 5.1, 0, 5, 5, 0, 5.1, 4.9, 0, 10, 0, 2, -1, -1, 1, 9, 9}};
  const std::vector<Index> kept = survivors(scores, 3);
  CHECK((kept[0] == 4 && kept[1] == 0 && kept[2] >= 1 && kept[2] <= 3));
  CHECK(survivors(scores, 6).back() == 6);
}

}  // namespace
}  // namespace quinkit::evolve
