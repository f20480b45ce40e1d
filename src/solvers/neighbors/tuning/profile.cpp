#include "solvers/neighbors/tuning/profile.hpp"

#include <numbers>
#include <numeric>

#include "solvers/neighbors/blocks.hpp"
#include "solvers/neighbors/exact/filter.hpp"
#include "solvers/neighbors/hashing/hasher.hpp"

namespace quinkit::neighbors {
namespace {

constexpr Index background_rows = 1024;

void add_to_bin(double* bins, double chance, double weight) {
  const double clamped = std::clamp(chance, 1e-9, 1 - 1e-9);
  const Index bin = std::lround(7 * std::log(clamped / (1 - clamped))) + Profile::bins / 2;
  if (bin >= 0) bins[std::min<Index>(bin, Profile::bins - 1)] += weight;
}

/// [rows, queries], the same on all ranks. A query's own row gets NaN.
std::vector<double> background_scores(const SharedRows& data, const Rows& queries, const std::vector<Row>& selves,
                                      const SearchSpec& spec) {
  const std::vector<Row> rows =
      data.held_of(draw_rows(data.total(), background_rows, RandomStream(spec.seed, "background")));
  HostLists host;
  for (Row query = 0; query < queries.count(); ++query) {
    for (Row at = 0; at < std::ssize(rows); ++at) host.add(query, at);
  }
  Lists lists;
  lists.assign(host);
  score_locally(queries, data.select(rows), 0, lists, spec.kernel);
  const std::vector<Match> matches = lists.matches.to_vector();
  std::vector<double> scores(matches.size());
  for (std::size_t at = 0; at < matches.size(); ++at) {
    const std::size_t query = at / rows.size();
    const bool is_itself = data.first() + rows[matches[at].row] == selves[query];
    scores[at % rows.size() * selves.size() + query] = is_itself ? NAN : matches[at].score;
  }
  return data.comm().gather_all(scores);
}

double sharing_cost(const Rows& queries) {
  if (queries.layout.is_dense() || queries.count() < 2) return 0;
  std::vector<std::uint64_t> features = queries.host_features();
  std::sort(features.begin(), features.end());
  const auto count = static_cast<double>(queries.count());
  double cost = 0;
  for (auto first = features.begin(), last = first; first != features.end(); first = last) {
    last = std::upper_bound(first, features.end(), *first);
    const auto holders = static_cast<double>(last - first);
    cost += holders / count * std::min((holders - 1) / (count - 1), 1.0 / popular_share);
  }
  return cost;
}

/// A cosine as it is seen from the mean of the unit vectors. A row's own distance from the mean is not known, and is
/// taken to go from the typical one to the query's as the row nears the query.
double centred(double cosine, double query_with_mean, double mean_square) {
  const double query_square = std::max(1 - 2 * query_with_mean + mean_square, 1e-12);
  const double nearness = std::clamp((cosine - query_with_mean) / std::max(1 - query_with_mean, 1e-12), 0.0, 1.0);
  const double row_square = std::max(nearness * query_square + (1 - nearness) * (1 - mean_square), 1e-12);
  return (query_square + row_square - 2 * (1 - cosine)) / (2 * std::sqrt(query_square * row_square));
}

}  // namespace

double chance_of(Layout layout, double similarity) {
  return layout.is_sets() ? similarity : 1 - std::acos(std::clamp(similarity, -1.0, 1.0)) / std::numbers::pi;
}

Profile make_profile(const SharedRows& data, const SharedRows& queries, const HostLists& nearest, Index depth,
                     const SearchSpec& spec) {
  const Communicator& comm = data.comm();
  const Layout layout = data.local().layout;
  constexpr Index one_in = 4;
  std::vector<Row> which;
  std::vector<Row> selves;
  std::vector<double> near;
  Index number = comm.total_before(std::ssize(nearest.lists));
  for (const List& list : nearest.lists) {
    if (number++ % one_in != 0) continue;
    which.push_back(list.query);
    selves.push_back(&queries == &data ? data.first() + list.query : no_row);
    for (Index at = 0; at < depth; ++at) near.push_back(at < list.size ? nearest.matches[list.begin + at].score : 0);
  }
  near = comm.gather_all(near);
  const Rows rows = gather_rows(comm, queries.select(which));
  const std::vector<double> far = background_scores(data, rows, comm.gather_all(selves), spec);
  const Index count = rows.count();
  const auto drawn = static_cast<double>(std::min(background_rows, data.total()));

  std::vector<double> with_mean(count);
  for (Index at = 0; at < std::ssize(far); ++at) with_mean[at % count] += std::isnan(far[at]) ? 0 : far[at] / drawn;
  const double mean_square = std::accumulate(with_mean.begin(), with_mean.end(), 0.0) / static_cast<double>(count);
  const bool is_centred = !layout.is_sets() && !spec.threshold && data.total() >= fewest_to_centre;

  Profile profile{std::vector<double>(count * Profile::bins), std::vector<double>(count * Profile::bins),
                  sharing_cost(rows)};
  for (Index query = 0; query < count; ++query) {
    const auto add = [&](std::vector<double>& histograms, double score, double weight) {
      const double seen = is_centred ? centred(score, with_mean[query], mean_square) : score;
      add_to_bin(&histograms[query * Profile::bins], chance_of(layout, seen), weight);
    };
    for (Index at = 0; at < depth && near[query * depth + at] > 0; ++at) {
      add(profile.rows, near[query * depth + at], 1);
      if (at < spec.neighbors) add(profile.wanted, near[query * depth + at], 1);
    }
    const double top = spec.threshold ? std::nextafter(*spec.threshold, 0.0) : near[(query + 1) * depth - 1];
    for (Index at = query; at < std::ssize(far); at += count) {
      const double weight = static_cast<double>(data.total()) / drawn;
      if (far[at] <= top) add(profile.rows, far[at], weight);
      if (far[at] > top && spec.threshold) add(profile.wanted, far[at], weight);
    }
  }
  return profile;
}

}  // namespace quinkit::neighbors
