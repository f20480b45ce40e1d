#include "kmeans/reference.hpp"

namespace quinkit::test {
namespace {

template <class T>
kmeans::Result<T> cluster(const Communicator& comm, const Table<T>& rows, const std::vector<T>& weights,
                          const Table<T>& start, Index iterations) {
  const OptionalView<T> my_weights = weights.empty() ? OptionalView<T>() : uneven_share(comm, weights, 1);
  return kmeans::start(Access::context(comm), uneven_share(comm, rows.values, rows.columns),
                       {.max_iterations = iterations, .tolerance = 0}, my_weights,
                       uneven_share(comm, start.values, start.columns))
      .finish();
}

/// One iteration in long double. Returns the inertia of the centroids that it started from.
template <class T>
double iterate_plainly(const Table<T>& rows, const std::vector<T>& weights, Table<T>& centroids) {
  const std::vector<Label> labels = nearest_by_definition(rows, {0, rows.rows()}, centroids);
  std::vector<long double> sums(centroids.values.size());
  std::vector<long double> totals(centroids.rows());
  long double inertia = 0;
  for (Index row = 0; row < rows.rows(); ++row) {
    const long double weight = weights.empty() ? 1 : weights[row];
    totals[labels[row]] += weight;
    for (Index column = 0; column < rows.columns; ++column) {
      const long double value = rows.row(row)[column];
      sums[labels[row] * rows.columns + column] += weight * value;
      inertia += weight * std::pow(value - centroids.row(labels[row])[column], 2);
    }
  }
  for (std::size_t at = 0; at < sums.size(); ++at)
    centroids.values[at] = static_cast<T>(sums[at] / totals[at / rows.columns]);
  return static_cast<double>(inertia);
}

template <class T>
void check_against_plain_lloyd(const Table<T>& rows, bool weighted) {
  const std::vector<T> weights = make_table<T>(weighted ? rows.rows() : 0, 1, 5, [](double normal, Index row, Index) {
                                   return row % 11 == 10 ? 0 : std::exp(normal);
                                 }).values;
  Table<T> centroids{rows.columns, {rows.row(0), rows.row(6)}};
  const kmeans::Result<T> result = cluster(world(), rows, weights, centroids, 6);
  const kmeans::Result<T> on_one_rank = cluster(alone(), rows, weights, centroids, 6);
  CHECK(result.model.centroids == on_one_rank.model.centroids);
  CHECK(result.history == on_one_rank.history);
  CHECK(result.inertia == on_one_rank.inertia);

  iterate_plainly(rows, weights, centroids);
  for (const double& inertia : result.history) {
    if (&inertia == &result.history.back()) {
      for (std::size_t at = 0; at < centroids.values.size(); ++at) {
        CHECK(result.model.centroids[at] ==
              Approx(centroids.values[at]).epsilon(8 * std::numeric_limits<T>::epsilon()).margin(1e-17));
      }
    }
    CHECK(inertia == Approx(iterate_plainly(rows, weights, centroids)).epsilon(1e-6));
  }
}

}  // namespace

TEMPLATE_TEST_CASE("iterations follow plain Lloyd, with the same bits on any ranks", "", float, double) {
  const bool weighted = GENERATE(false, true);
  const Index columns = GENERATE(2, 19);
  check_against_plain_lloyd(make_table<TestType>(3001, columns, 1, as_drawn), weighted);
  // Neither the sums nor the history may lose the small rows beside a huge one.
  check_against_plain_lloyd(
      make_table<TestType>(500, columns, 2, [](double normal, Index row, Index) { return row == 2 ? 1e14 : normal; }),
      weighted);
}

TEST_CASE("the mean of equal rows is that row") {
  const Table<double> rows =
      make_table<double>(999, 1, 1, [](double, Index row, Index) { return row % 2 == 0 ? 0.1 : 1e5 / 3; });
  const kmeans::Result<double> result = cluster<double>(world(), rows, {}, {1, {0, 4e4}}, 10);
  CHECK(result.model.centroids == std::vector{0.1, 1e5 / 3});
  CHECK(result.inertia == 0);
  CHECK(result.history.size() == 2);
}

TEST_CASE("empty clusters take the farthest rows that have weight, the lowest row first") {
  const Table<double> rows{1, {0, 4, 1, 100, -4, -1, 3}};
  const kmeans::Result<double> result = cluster<double>(world(), rows, {1, 1, 1, 0, 1, 1, 1}, {1, {500, 0, 600}}, 1);
  CHECK(result.model.centroids == std::vector<double>{4, 0.75, -4});
}

}  // namespace quinkit::test
