#include "solvers/neighbors/tuning/planner.hpp"

#include <array>
#include <bit>
#include <map>
#include <numbers>
#include <numeric>

namespace quinkit::neighbors {
namespace {

using Bins = std::array<double, Profile::bins>;
/// Counts from this one on are taken for ties.
constexpr int top_count = 47;
/// For each count, the chance of at least that many collisions.
using Tail = std::array<double, top_count + 1>;

constexpr std::array table_ladder{1,  2,  3,  4,  6,  8,   12,  16,  20,  24,  32,
                                  40, 48, 64, 80, 96, 128, 160, 192, 256, 384, 512};

double half_normal_quantile(double share) {
  double low = 0;
  for (double step = 4; step > 1e-4; step /= 2) low += std::erf((low + step) / std::numbers::sqrt2) <= share ? step : 0;
  return low;
}

/// The chance of lying in a bucket that is probed. A projection of size z changes sign with the chance Φ(-z·cot θ).
Bins table_chances(Index hashes, Index probes) {
  const std::vector<Word> flips = probe_order(hashes, probes);
  std::vector<double> sizes(std::bit_width(*std::max_element(flips.begin(), flips.end())));
  for (std::size_t rank = 0; rank < sizes.size(); ++rank)
    sizes[rank] = half_normal_quantile(static_cast<double>(rank + 1) / static_cast<double>(hashes + 1));
  Bins chances{};
  std::vector<double> odds(sizes.size());
  for (int bin = 0; bin < Profile::bins; ++bin) {
    const double agrees = Profile::chance_in(bin);
    for (std::size_t rank = 0; rank < odds.size(); ++rank) {
      const double changes =
          std::erfc(sizes[rank] / std::tan((1 - agrees) * std::numbers::pi) / std::numbers::sqrt2) / 2;
      odds[rank] = changes / std::max(1 - changes, 0.05);
    }
    double gain = 0;
    for (const Word ranks : flips) {
      double product = 1;
      for (std::size_t rank = 0; rank < odds.size(); ++rank) product *= (ranks >> rank & 1) != 0 ? odds[rank] : 1;
      gain += product;
    }
    chances[bin] = std::min(0.999, gain * std::pow(agrees, hashes));
  }
  return chances;
}

Tail binomial_tail(Index trials, double chance) {
  Tail tail{1};
  double exactly = std::pow(1 - chance, trials);
  for (int count = 0; count < std::min<Index>(top_count, trials) && tail[count] > 1e-12; ++count) {
    tail[count + 1] = std::max(0.0, tail[count] - exactly);
    exactly *= static_cast<double>(trials - count) / (count + 1) * chance / (1 - chance);
  }
  return tail;
}

/// The forecasts for one number of hashes and probes, and one reservoir.
class Family {
 public:
  Family(const Profile& profile, const Costs& costs, const Scheme& scheme, const Bins& chances)
      : profile_(profile), costs_(costs), scheme_(scheme), chances_(chances) {
    wanted_ = std::accumulate(profile.wanted.begin(), profile.wanted.end(), 0.0);
    for (Index query = 0; query < profile.queries(); ++query) {
      const double load = std::inner_product(chances.begin(), chances.end(), &profile.rows[query * Profile::bins], 0.0);
      // Buckets vary in size, so a reservoir starts to drop rows before the mean bucket fills it.
      const double crowding = load / static_cast<double>(scheme.reservoir * scheme.probes);
      levels_.push_back(static_cast<int>(std::lround(2 * std::log2(1 + crowding * crowding))));
      members_ += load * kept_at(levels_.back()) / static_cast<double>(profile.queries());
    }
  }

  bool overflows() const { return std::count(levels_.begin(), levels_.end(), 0) < std::ssize(levels_); }

  Scheme with(Index tables, Index rerank) const {
    return {tables, scheme_.hashes, scheme_.reservoir, scheme_.probes, rerank};
  }
  double cost_of_answers(Index tables, double reranked) const {
    return costs_.answers(with(tables, 0), members_ * static_cast<double>(tables), reranked);
  }

  /// If all candidates were scored.
  double least_missed(Index tables) const {
    double missed = 0;
    for (Index at = 0; at < std::ssize(profile_.wanted); ++at) {
      if (profile_.wanted[at] == 0) continue;
      missed += profile_.wanted[at] *
                std::pow(1 - chances_[at % Profile::bins] * kept_at(levels_[at / Profile::bins]), tables);
    }
    return missed / std::max(wanted_, 1.0);
  }

  std::vector<Forecast> forecast(Index tables, const std::vector<Index>& ladder) const {
    std::map<int, Tail> tails;
    std::vector<double> found(ladder.size());
    std::vector<double> reranked(ladder.size());
    for (Index query = 0; query < profile_.queries(); ++query) {
      Tail rows{};
      Tail wanted{};
      for (int bin = 0; bin < Profile::bins; ++bin) {
        const Index at = query * Profile::bins + bin;
        if (profile_.rows[at] == 0) continue;
        const auto [entry, is_new] = tails.try_emplace(levels_[query] * Profile::bins + bin);
        if (is_new) entry->second = binomial_tail(tables, chances_[bin] * kept_at(levels_[query]));
        for (int count = 0; count <= top_count; ++count) {
          rows[count] += profile_.rows[at] * entry->second[count];
          wanted[count] += profile_.wanted[at] * entry->second[count];
        }
      }
      for (std::size_t rung = 0; rung < ladder.size(); ++rung) {
        found[rung] += found_within(rows, wanted, static_cast<double>(ladder[rung]));
        reranked[rung] +=
            std::min(rows[1], static_cast<double>(ladder[rung])) / static_cast<double>(profile_.queries());
      }
    }
    std::vector<Forecast> forecasts(ladder.size());
    for (std::size_t rung = 0; rung < ladder.size(); ++rung)
      forecasts[rung] = Forecast{wanted_ > 0 ? 1 - found[rung] / wanted_ : 0, cost_of_answers(tables, reranked[rung])};
    return forecasts;
  }

 private:
  static double kept_at(int level) { return std::exp2(-level / 4.0); }

  /// The shortlist takes all above some count, and a share of those at it.
  static double found_within(const Tail& rows, const Tail& wanted, double places) {
    if (rows[top_count] > places) return wanted[top_count] * places / rows[top_count];
    int count = 1;
    while (rows[count] > places) ++count;
    if (count == 1) return wanted[1];
    return wanted[count] +
           (wanted[count - 1] - wanted[count]) * (places - rows[count]) / (rows[count - 1] - rows[count]);
  }

  const Profile& profile_;
  const Costs& costs_;
  Scheme scheme_;
  Bins chances_;
  double wanted_ = 0;
  /// For each query, how crowded its buckets are.
  std::vector<int> levels_;
  double members_ = 0;
};

void improve(Plan& best, const Family& family, const Costs& costs, const std::vector<Index>& ladder, double may_miss) {
  for (const Index tables : table_ladder) {
    const double index_cost = costs.index(family.with(tables, 0));
    if (index_cost + family.cost_of_answers(tables, 0) >= best.cost) return;
    if (family.least_missed(tables) > may_miss) continue;
    const std::vector<Forecast> forecasts = family.forecast(tables, ladder);
    const auto first = std::ranges::find_if(forecasts, [&](const Forecast& each) { return each.missed <= may_miss; });
    if (first != forecasts.end() && index_cost + first->cost < best.cost)
      best = Plan{family.with(tables, ladder[first - forecasts.begin()]), index_cost + first->cost};
  }
}

/// The mean numbers of rows below a threshold that share a row's bucket in one table.
struct Misleading {
  double compared = 0;
  /// Near misses in a large family count for little, as it is soon one group. The search bounds its work on any other
  /// crowd of them, at some risk to recall; that counts for enough that a scheme which parts the crowd is preferred.
  double crowds = 0;
};

Misleading misleading_rows(const Profile& profile, Index hashes, double chance_at_threshold) {
  const Bins chances = table_chances(hashes, 1);
  const auto queries = static_cast<double>(profile.queries());
  Misleading mean;
  for (Index first = 0; first < std::ssize(profile.rows); first += Profile::bins) {
    double distant = 0;
    double near_misses = 0;
    double partners = 0;
    for (int bin = 0; bin < Profile::bins; ++bin) {
      const bool is_near = Profile::chance_in(bin) > std::max(0.7, 0.8 * chance_at_threshold);
      (is_near ? near_misses : distant) += profile.rows[first + bin] * chances[bin];
      partners += profile.wanted[first + bin];
    }
    const double most = partners > 16 ? 8 : 256;
    mean.compared += (distant + (near_misses < most ? near_misses : 0)) / queries;
    mean.crowds += (near_misses < most ? 0 : most) / queries;
  }
  return mean;
}

}  // namespace

std::vector<Index> rerank_ladder(Index neighbors) {
  std::vector<Index> ladder{neighbors};
  while (ladder.back() < std::max<Index>(16384, 16 * neighbors))
    ladder.push_back(ladder.back() + divide_up(ladder.back(), 4));
  return ladder;
}

std::vector<Forecast> forecast(const Profile& profile, const Costs& costs, const Scheme& scheme, Index neighbors) {
  return Family(profile, costs, scheme, table_chances(scheme.hashes, scheme.probes))
      .forecast(scheme.tables, rerank_ladder(neighbors));
}

Plan plan_for_neighbors(const Profile& profile, const Costs& costs, Index neighbors, double may_miss, Plan fallback) {
  const bool is_sets = costs.layout.is_sets();
  const std::vector<Index> ladder = rerank_ladder(neighbors);
  Plan best = fallback;
  for (const Index hashes : is_sets ? std::vector<Index>{3, 2, 1, 4, 5, 6, 8, 12}
                                    : std::vector<Index>{16, 14, 12, 10, 8, 6, 18, 21, 25, 32}) {
    for (Index probes = 1; probes <= (is_sets ? 1 : std::min(32, 1 << (hashes / 2))); probes *= 2) {
      const Bins chances = table_chances(hashes, probes);
      for (Index reservoir = 64; reservoir <= 4096; reservoir *= 4) {
        const Family family(profile, costs, Scheme{0, hashes, reservoir, probes}, chances);
        improve(best, family, costs, ladder, may_miss);
        if (!family.overflows()) break;
      }
    }
  }
  return best;
}

Plan plan_for_threshold(const Profile& profile, const Costs& costs, double threshold, double may_miss, Plan fallback) {
  // One unlucky row misses all its copies at once. This many tables make that rare, and cost less than reading.
  constexpr double fewest_tables = 16;
  const auto tables_for = [&](Index hashes) {
    const double collides = std::pow(chance_of(costs.layout, threshold), hashes);
    return collides < 1 ? std::max(fewest_tables, std::ceil(std::log(may_miss) / std::log1p(-collides))) : 1;
  };
  Plan best = fallback;
  for (Index hashes = 1; hashes <= most_hashes; hashes += divide_up(hashes, 6)) {
    const double tables = tables_for(hashes);
    if (tables > static_cast<double>(std::min(most_tables, most_per_row / hashes))) break;
    if (hashes < 16 && tables_for(hashes + 1) == tables) continue;  // guards against crowds that the sample missed
    Scheme scheme = given_scheme(Options(), Metric::jaccard, 0, true);
    scheme.tables = static_cast<Index>(tables);
    scheme.hashes = hashes;
    const Misleading load = misleading_rows(profile, hashes, chance_of(costs.layout, threshold));
    scheme.reservoir = std::max(scheme.reservoir, static_cast<Index>(2 * places_per_pair * load.compared));
    const double cost =
        costs.index(scheme) + costs.rows * tables * (load.compared + load.crowds) / 2 * (40 + costs.pair());
    if (cost < best.cost) best = Plan{scheme, cost};
  }
  return best;
}

}  // namespace quinkit::neighbors
