#include "solvers/neighbors/dense/planner.hpp"

#include <numeric>

#include "solvers/neighbors/blocks.hpp"
#include "solvers/neighbors/dense/refiner.hpp"

namespace quinkit::neighbors::dense {
namespace {

constexpr Index most_probes = 128;

double dot(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// Moves `other` to the threshold's distance from `row`, along the line or the great circle through both. Returns false
/// if there is no such line.
bool move_to_threshold(std::span<const double> row, std::span<double> other, double threshold, bool is_euclidean) {
  const double along = is_euclidean ? 1 : dot(row, other) / dot(row, row);
  for (std::size_t at = 0; at < row.size(); ++at) other[at] -= along * row[at];
  const double length = std::sqrt(dot(other, other));
  if (!(length > 0)) return false;
  const double own = is_euclidean ? 1 : threshold / std::sqrt(dot(row, row));
  const double across = is_euclidean ? threshold : std::sqrt(1 - threshold * threshold);
  for (std::size_t at = 0; at < row.size(); ++at) other[at] = own * row[at] + across * (other[at] / length);
  return true;
}

/// `needs` has the probes that each pair takes.
double share_missed_by(Index probes, const std::vector<Edge>& pairs, const std::vector<Index>& needs) {
  std::vector<Misses> queries;
  for (std::size_t at = 0; at < pairs.size(); ++at) {
    if (at == 0 || pairs[at].first != pairs[at - 1].first) queries.emplace_back();
    ++queries.back().wanted;
    queries.back().missed += needs[at] > probes ? 1 : 0;
  }
  return share_missed(queries, true);
}

}  // namespace

Planner::Planner(Joiner& joiner, const SearchSpec& spec, std::vector<Row> active, Index first_query)
    : joiner_(joiner),
      spec_(spec),
      active_(std::move(active)),
      is_mutual_(joiner.is_graph() && first_query == 0),
      rows_(joiner.comm().total(std::ssize(active_))),
      queries_(static_cast<double>(is_mutual_ ? rows_ : joiner.queries().total() - first_query)) {}

double Planner::budget() const {
  const auto all = static_cast<double>(joiner_.data().total());
  return (is_mutual_ ? all / 2 : queries_) * all / 2;
}

double Planner::overhead(double cells, bool has_homes) const {
  const double assigned = queries_ + (is_mutual_ || has_homes ? 0 : static_cast<double>(rows_));
  return assigned * cells + 2 * static_cast<double>(sample_size_for(spec_) * joiner_.data().total());
}

std::vector<Row> Planner::draw_active(Index count, const char* purpose) const {
  const Index first = joiner_.comm().total_before(std::ssize(active_));
  std::vector<Row> positions;
  for (const Row drawn : draw_rows(rows_, count, RandomStream(spec_.seed, purpose))) {
    if (drawn >= first && drawn < first + std::ssize(active_)) positions.push_back(active_[drawn - first]);
  }
  return positions;
}

Rows Planner::train(const Pause& pause) const {
  constexpr Index rows_per_cell = 32;
  const auto rows = static_cast<double>(rows_);
  // Finding each row's cells and searching them then cost about the same.
  const double queries = spec_.keeps_index ? rows : std::min(queries_, rows);
  auto cells =
      static_cast<Index>(std::min(1.5 * std::sqrt(queries), rows / static_cast<double>(32 + 2 * spec_.neighbors)));
  cells = std::min(spec_.scheme ? spec_.scheme->partitions : std::max<Index>(cells, 1), rows_);
  const auto count = static_cast<double>(cells);
  const bool may_pay = overhead(count, false) + queries_ * rows / count < budget();
  constexpr Index worth_keeping = 4096;
  if (cells == 0 || !(spec_.scheme || (may_miss() > 0 && (may_pay || (spec_.keeps_index && rows_ >= worth_keeping)))))
    return {};
  return train_centroids(joiner_, draw_active(rows_per_cell * cells, "centroids"), cells, spec_, pause);
}

Planner::Trial Planner::true_neighbors(const Sample& tuning) const {
  constexpr Index most_each = 16;
  const Communicator& comm = joiner_.comm();
  const SharedRows& data = joiner_.data();
  const Index count = tuning.count();
  Trial trial;
  std::vector<Row> found;
  for (Row query = 0; query < count; ++query) {
    const std::span<const Match> truth = tuning.truth_of(query);
    const Index each = std::min(std::ssize(truth), most_each);
    for (Index at = 0; at < each; ++at) {
      found.push_back(truth[share(std::ssize(truth), each, at).end - 1].row);
      trial.pairs.push_back(Edge{query, found.back()});
    }
  }
  sort_without_repeats(found);
  for (Edge& pair : trial.pairs)
    pair.second = static_cast<Row>(count + (std::ranges::lower_bound(found, pair.second) - found.begin()));
  trial.rows = concatenate({gather_rows(comm, joiner_.queries().select(tuning.mine())),
                            gather_rows(comm, data.select(data.held_of(found))),
                            gather_rows(comm, data.select(draw_active(512, "sizes")))});
  trial.drawn = Range{count + std::ssize(found), trial.rows.count()};
  return trial;
}

/// Copies may be too rare for a sample to have any. So each drawn row is given one at the threshold, in the direction
/// of the nearest other, which is one in which the data varies there.
Planner::Trial Planner::pairs_at_threshold(const Pause& pause) const {
  const std::shared_ptr<Pool> pool = joiner_.gather(joiner_.data(), draw_active(2048, "trial"));
  const Layout layout = pool->rows().layout;
  const Party all = Party::of(pool);
  pool->want(Range{0, pool->count()}, 1, -INFINITY);
  joiner_.scan(all, all, Errand{pause});
  const std::vector<Match> nearest = pool->lists().to_vector();
  const std::vector<Row> numbers = pool->numbers().to_vector();
  const double threshold = std::min(spec_.threshold.value_or(0), 2 * joiner_.frame().longest());
  std::vector<double> values = values_in(pool->rows());
  const auto row_at = [&](Index at) {
    return std::span<const double>(values).subspan(at * layout.columns, layout.columns);
  };
  Trial trial{.drawn = Range{0, pool->count()}};
  for (Row at = 0; at < pool->count(); ++at) {
    if (nearest[at].row == no_row) continue;
    const std::span<const double> other = row_at(std::ranges::lower_bound(numbers, nearest[at].row) - numbers.begin());
    std::vector<double> copy(other.begin(), other.end());
    if (!move_to_threshold(row_at(at), copy, threshold, layout.is_euclidean)) continue;
    trial.pairs.push_back(Edge{static_cast<Row>(std::ssize(values) / layout.columns), at});
    values.insert(values.end(), copy.begin(), copy.end());
  }
  trial.rows = rows_from(layout, values);
  return trial;
}

Plan Planner::choose_probes(const Rows& centroids, bool has_homes, const Pause& pause) {
  const Index cells = centroids.count();
  if (spec_.scheme) {
    const Index probes = std::min(spec_.scheme->probes, cells);
    return {probes, spec_.scheme->rounds > 0 ? probes : 0};
  }
  const auto count = static_cast<double>(cells);
  const double left = budget() - overhead(count, has_homes);
  if (cells == 0 || may_miss() == 0 || queries_ * static_cast<double>(rows_) / count >= left) return {};
  const Trial trial =
      spec_.threshold ? pairs_at_threshold(pause) : true_neighbors(sample.emplace(joiner_, spec_, Use::tuning, pause));
  const Index depth = std::min({cells, most_probes, std::max<Index>(32, cells / 4)});
  const std::vector<Row> nearest =
      nearest_cells(joiner_, trial.rows, party_of_centroids(joiner_, centroids), depth, pause);
  const auto cells_of = [&](Index row) { return std::span<const Row>(nearest).subspan(row * depth, depth); };
  const auto reach = [&](Row from, Row to) {
    return std::ranges::find(cells_of(from), cells_of(to).front()) - cells_of(from).begin() + 1;
  };
  std::vector<Index> needs;
  needs.reserve(trial.pairs.size());
  for (const Edge& pair : trial.pairs)
    needs.push_back(std::min(reach(pair.first, pair.second), is_mutual_ ? reach(pair.second, pair.first) : depth + 1));
  std::vector<double> sizes(cells);
  for (Index row = trial.drawn.begin; row < trial.drawn.end; ++row)
    sizes[cells_of(row).front()] += static_cast<double>(rows_) / static_cast<double>(trial.drawn.size());
  // A crowd in one cell is soon one group.
  for (double& size : sizes)
    size = spec_.threshold ? std::min(size, 16 * static_cast<double>(rows_) / count + static_cast<double>(rows_) / 256)
                           : size;

  const bool may_refine = is_mutual_ && !spec_.threshold && refined_width(spec_.neighbors) <= most_refined;
  const double rounds_cost =
      queries_ * 12 * static_cast<double>(refined_width(spec_.neighbors) * refined_width(spec_.neighbors));
  // Rounds mend most misses of a good graph, but from a poor one they do not find their way out of its cells.
  const double missed_before_rounds = std::min(0.3, 4 * may_miss());
  Plan plan;
  double cost = 0;
  double refining_cost = INFINITY;
  for (Index probes = 1; probes <= depth && plan.probes == 0; ++probes) {
    for (const Edge& pair : trial.pairs) {
      const Row cell = cells_of(pair.first)[probes - 1];
      cost += cell == no_row ? 0 : sizes[cell] * queries_ / static_cast<double>(trial.pairs.size());
    }
    if (cost > left) break;
    const double missed = probes == cells ? 0 : share_missed_by(probes, trial.pairs, needs);
    if (missed <= may_miss()) plan.probes = probes;
    if (may_refine && plan.probes_before_rounds == 0 && missed <= missed_before_rounds) {
      plan.probes_before_rounds = probes;
      refining_cost = cost + rounds_cost;
    }
  }
  // The rounds may stall, and their work is then lost.
  if (refining_cost > (plan.probes > 0 ? 0.8 * cost : left / 2)) plan.probes_before_rounds = 0;
  return plan;
}

}  // namespace quinkit::neighbors::dense
