#include "solvers/neighbors/dense/cells.hpp"

#include <quinkit/kmeans.hpp>

#include "solvers/neighbors/dense/copies.hpp"

namespace quinkit::neighbors::dense {
namespace {

constexpr Row unassigned = -2;
constexpr Index rows_per_step = 1 << 16;

template <class V>
std::vector<double> fit(const Communicator& comm, const Rows& rows, const kmeans::Options& options,
                        const Pause& pause) {
  View<V> view(reinterpret_cast<const V*>(rows.values.data()), rows.count(), rows.layout.columns, Memory::device);
  view.is_checked = true;
  std::optional<Solver<kmeans::Result<V>>> solver;
  try {
    solver.emplace(kmeans::start(Access::context(comm.muted()), view, options));
  } catch (const InputError&) {
    return {};
  }
  while (solver->has_work()) {
    pause();
    solver->step(pause);
  }
  const std::vector<V> centroids = solver->finish(pause).model.centroids;
  return {centroids.begin(), centroids.end()};
}

void list_cells(Joiner& joiner, const std::shared_ptr<Pool>& pool, Range positions, const Party& centroids, Index width,
                const Pause& pause, Row* cells) {
  pool->want(positions, width, -INFINITY);
  joiner.scan(Party{pool, run_of(positions.begin, positions.size())}, centroids, Errand{pause});
  const Match* const lists = pool->lists().data();
  Kokkos::parallel_for(
      "quinkit::neighbors::list_cells", Loop(0, positions.size() * width),
      KOKKOS_LAMBDA(Index at) { cells[at] = lists[at].row; });
}

/// A crowd of near-copies draws many centroids, and its pairs would then lie across all their cells. So one that is
/// within half the threshold of an earlier one becomes equal to that.
void merge_close(Joiner& joiner, double threshold, const Pause& pause, std::vector<double>& values) {
  const Layout layout = joiner.data().local().layout;
  const Party all = party_of_centroids(joiner, rows_from(layout, values));
  const double least = layout.is_euclidean ? -threshold / 2 : 1 - (1 - threshold) / 4;
  all.pool->want(Range{0, all.pool->count()}, 0, least);
  std::vector<Row> lowest = rows_of(Range{0, all.pool->count()});
  const auto take = [&](const std::vector<Pair>& pairs, Pool& /*left*/, Pool& /*right*/) {
    for (const Pair& pair : pairs) lowest[pair.rows.first] = std::min(lowest[pair.rows.first], pair.rows.second);
  };
  joiner.scan(all, all, Errand{pause, take, least});
  for (Index cell = 0; cell < std::ssize(lowest); ++cell) {
    if (lowest[cell] < cell && lowest[lowest[cell]] == lowest[cell])
      std::copy_n(&values[lowest[cell] * layout.columns], layout.columns, &values[cell * layout.columns]);
  }
}

}  // namespace

Rows train_centroids(Joiner& joiner, const std::vector<Row>& sample, Index count, const SearchSpec& spec,
                     const Pause& pause) {
  const Rows rows = joiner.data().select(sample);
  const kmeans::Options options{.k = count,
                                .init = kmeans::Init::random,
                                .max_iterations = 4,
                                .metric = rows.layout.is_euclidean ? kmeans::Metric::euclidean : kmeans::Metric::cosine,
                                .empty = kmeans::Empty::keep,
                                .kernel = spec.kernel,
                                .seed = spec.seed};
  std::vector<double> values =
      (rows.layout.value_bytes == 4 ? fit<float> : fit<double>)(joiner.comm(), rows, options, pause);
  if (spec.threshold && !values.empty()) merge_close(joiner, *spec.threshold, pause, values);
  return rows_from(rows.layout, values);
}

Party party_of_centroids(const Joiner& joiner, const Rows& centroids) {
  Party all = Party::of(std::make_shared<Pool>(joiner.frame(), centroids, run_of(0, centroids.count())));
  const SharedRows here(joiner.comm().alone(), centroids);
  const std::vector<Row> stand_ins = find_stand_ins(here, 1, 0, Kernel::tuned);
  std::vector<Row> repeated = rows_of(here.mine());
  std::erase_if(repeated, [&](Row cell) { return stand_ins[cell] == cell; });
  all.pool->idle(repeated);
  return all;
}

Assignment::Assignment(const SharedRows& rows, std::shared_ptr<Pool> pool, Index width)
    : rows_(rows), pool_(std::move(pool)), width_(width), cells_(pool_->count() * width) {
  cells_.fill(unassigned);
  count_steps({});
}

void Assignment::count_steps(const std::vector<Row>& cells) {
  for (done_ = 0; done_ * width_ < std::ssize(cells) && cells[done_ * width_] != unassigned;) ++done_;
  steps_left_ = rows_.comm().most(divide_up(pool_->count() - done_, rows_per_step));
}

void Assignment::step(Joiner& joiner, const Party& centroids, const Pause& pause) {
  const Range some{done_, std::min(done_ + rows_per_step, pool_->count())};
  list_cells(joiner, pool_, some, centroids, width_, pause, cells_.data() + done_ * width_);
  done_ = some.end;
  --steps_left_;
}

void Assignment::keep_homes(const Array& homes) {
  std::vector<Row> cells = cells_.to_vector();
  const Range known = overlap(rows_.mine(), Range{0, homes.total_rows()});
  std::vector<Row> own;
  rows_.comm().together([&] { own = known.size() > 0 ? homes.part(known).to_vector<Row>() : std::vector<Row>(); });
  const std::vector<double> floors = pool_->floors_of(rows_of(Range{0, known.size()}));
  for (Index at = 0; at < known.size(); ++at) {
    // Other rows may be idle now than were then.
    std::fill_n(&cells[at * width_], width_, no_row);
    if (!std::isnan(floors[at])) cells[at * width_] = own[at] != no_row ? own[at] : unassigned;
  }
  cells_.assign(cells);
  count_steps(cells);
}

Array Assignment::homes() const {
  const std::vector<Row> cells = cells_.to_vector();
  Array homes = Array::distributed(element_of<Row>, Shape{rows_.total()}, rows_.mine());
  for (Index at = 0; at < pool_->count(); ++at) homes.data<Row>()[at] = cells[at * width_];
  return homes;
}

Array Assignment::save() const { return cells_.to_array(element_of<Row>, Shape{rows_.total(), width_}, rows_.mine()); }

void Assignment::restore(const SavedState& saved, const std::string& name) {
  rows_.comm().together([&] { saved.check_fits(name, rows_.total() * width_); });
  const std::vector<Row> cells = saved.read_rows(rows_.comm(), name, rows_.mine()).to_vector<Row>();
  cells_.assign(cells);
  count_steps(cells);
}

std::vector<Row> nearest_cells(Joiner& joiner, const Rows& rows, const Party& centroids, Index width,
                               const Pause& pause) {
  const Range mine = joiner.comm().my_share(rows.count());
  const DeviceArray<Row> cells(mine.size() * width);
  list_cells(joiner, joiner.pool_of(rows.select(rows_of(mine)), run_of(0, mine.size())), Range{0, mine.size()},
             centroids, width, pause, cells.data());
  return joiner.comm().gather_all(cells.to_vector());
}

}  // namespace quinkit::neighbors::dense
