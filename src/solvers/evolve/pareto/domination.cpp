#include "solvers/evolve/pareto/domination.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>

namespace quinkit::evolve {
namespace {

/// A front's crowding distances, which follow as members are taken out.
class Crowd {
 public:
  Crowd(const Scores& scores, const std::vector<Index>& front)
      : scores_(scores), front_(front), links_(front.size() * scores.objectives), ranges_(scores.objectives) {
    std::vector<Index> order(front.size());
    std::iota(order.begin(), order.end(), 0);
    for (Index k = 0; k < scores.objectives; ++k) {
      std::ranges::stable_sort(order, {}, [&](Index at) { return value(at, k); });
      ranges_[k] = value(order.back(), k) - value(order.front(), k);
      for (Index at = 1; at < std::ssize(order); ++at) {
        link(order[at], k).below = order[at - 1];
        link(order[at - 1], k).above = order[at];
      }
    }
  }

  /// It only grows as others are taken out.
  double distance(Index at) {
    double sum = 0;
    for (Index k = 0; k < scores_.objectives; ++k) {
      const Link own = link(at, k);
      if (own.below < 0 || own.above < 0) return HUGE_VAL;
      if (std::isnormal(ranges_[k])) sum += (value(own.above, k) - value(own.below, k)) / ranges_[k];
    }
    return sum;
  }

  void take_out(Index at) {
    for (Index k = 0; k < scores_.objectives; ++k) {
      const Link own = link(at, k);
      if (own.below >= 0) link(own.below, k).above = own.above;
      if (own.above >= 0) link(own.above, k).below = own.below;
    }
  }

 private:
  struct Link {
    Index below = -1;
    Index above = -1;
  };

  Link& link(Index at, Index objective) { return links_[at * scores_.objectives + objective]; }
  double value(Index at, Index objective) const { return scores_.value(front_[at], objective); }

  const Scores& scores_;
  const std::vector<Index>& front_;
  std::vector<Link> links_;
  std::vector<double> ranges_;
};

/// At most `count`, the loneliest first. The most crowded go one at a time, so that no cluster goes as a whole.
std::vector<Index> thinned(const Scores& scores, const std::vector<Index>& front, Index count) {
  Crowd crowd(scores, front);
  using Entry = std::pair<double, Index>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
  for (Index at = 0; at < std::ssize(front); ++at) queue.emplace(crowd.distance(at), at);
  std::vector<Index> kept;
  while (!queue.empty()) {
    const auto [distance, at] = queue.top();
    queue.pop();
    if (crowd.distance(at) > distance) {
      queue.emplace(crowd.distance(at), at);
    } else if (std::ssize(queue) >= count) {
      crowd.take_out(at);
    } else {
      kept.push_back(front[at]);
    }
  }
  std::ranges::reverse(kept);
  return kept;
}

}  // namespace

// In the order of their values only earlier ones can dominate, and a binary search finds each one's front (Zhang, Tian,
// Cheng and Jin, 2015). With two objectives a front's last member speaks for all.
std::vector<std::vector<Index>> sort_into_fronts(const Scores& scores) {
  const Index width = scores.objectives + 1;
  std::vector<Index> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](Index a, Index b) {
    return std::lexicographical_compare(scores.row(a), scores.row(a) + width, scores.row(b), scores.row(b) + width);
  });
  std::vector<std::vector<Index>> fronts;
  for (const Index candidate : order) {
    const auto dominates = [&](Index other) {
      return std::equal(scores.row(other) + 2, scores.row(other) + width, scores.row(candidate) + 2, std::less_equal());
    };
    const auto is_dominated_in = [&](const std::vector<Index>& front) {
      return scores.objectives == 2 ? dominates(front.back()) : std::any_of(front.rbegin(), front.rend(), dominates);
    };
    const auto own =
        scores.violation(candidate) > 0 ? fronts.end() : std::ranges::partition_point(fronts, is_dominated_in);
    (own == fronts.end() ? fronts.emplace_back() : *own).push_back(candidate);
  }
  return fronts;
}

std::vector<Index> survivors(const Scores& scores, Index count) {
  std::vector<Index> kept;
  for (const std::vector<Index>& front : sort_into_fronts(scores)) {
    if (std::ssize(kept) == count) break;
    const std::vector<Index> some = thinned(scores, front, count - std::ssize(kept));
    kept.insert(kept.end(), some.begin(), some.end());
  }
  return kept;
}

}  // namespace quinkit::evolve
