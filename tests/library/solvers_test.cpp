#include <numeric>
#include <quinkit/determinant.hpp>
#include <quinkit/evolve.hpp>
#include <quinkit/kmeans.hpp>
#include <quinkit/neighbors.hpp>

#include "core/transfer.hpp"
#include "library/support.hpp"

namespace quinkit::test {

TEST_CASE("k-means leaves borrowed rows alone, on the host or the device, and its model keeps the metric") {
  const std::vector<double> rows = normals(3000, 1);
  const kmeans::Options options{.k = 5, .metric = kmeans::Metric::cosine};
  const kmeans::Result<double> expected = kmeans::fit(Context(), View(rows, 3), options);
  CHECK(rows == normals(3000, 1));

  View<double> mine = uneven_share(world(), rows, 3);
  const std::vector<double> before(mine.values, mine.values + 3 * mine.rows);
  const Vector<double> on_device = upload(before);
  mine = View<double>(on_device.data(), mine.rows, 3, Memory::device);
  CHECK(kmeans::fit(all_ranks(), mine, options).model.centroids == expected.model.centroids);
  CHECK(download(on_device) == before);
  CHECK(gathered(world(), kmeans::predict(all_ranks(), mine, expected.model).labels) ==
        gathered(alone(), expected.labels));
}

TEST_CASE("a state carries on with other ranks, and only where it belongs") {
  const std::vector<double> rows = normals(3000, 2);
  const auto start = [&](const Context& context, const Communicator& comm) {
    return kmeans::start(context, uneven_share(comm, rows, 3), {.k = 7, .tolerance = 0});
  };
  CHECK(finish_elsewhere(2, start).history == start(Context(), alone()).finish().history);

  std::vector<std::byte> state = start(Context(), alone()).state();
  check_refuses([&] { kmeans::start(Context(), View(rows, 3), {.k = 8}).restore(state); }, {"k = 7", "k = 8"});
  state.back() ^= std::byte{1};
  check_refuses([&] { start(Context(), alone()).restore(state); }, {"damaged"});
}

TEST_CASE("one rank's stop request stops all, and warnings go to the log") {
  const std::vector<double> rows(40, 1.0);
  bool is_asked = false;
  std::vector<std::string> log;
  const Context context = all_ranks(
      {.threads = 1, .stop = [&] { return is_asked; }, .log = [&](const std::string& line) { log.push_back(line); }});
  kmeans::fit(context, uneven_share(world(), rows, 2), {.k = 2});
  CHECK(std::ssize(log) == (context.rank() == 0 ? 1 : 0));
  CHECK((context.counters().messages > 0) == (context.size() > 1));

  auto solver = kmeans::start(context, uneven_share(world(), rows, 2), {.k = 2});
  is_asked = context.rank() == context.size() - 1;
  CHECK_THROWS_AS(solver.step(), Interrupted);
  CHECK_THROWS_AS(solver.step(), std::logic_error);
  CHECK(!solver.state().empty());
}

TEST_CASE("bad inputs and options are refused on all ranks") {
  std::vector<double> rows = normals(36, 3);
  const auto mine = [&](Index columns) { return uneven_share(world(), rows, columns); };
  check_refuses([&] { kmeans::fit(all_ranks(), mine(3), {.k = 13}); }, {"k", "12 rows"});
  check_refuses([&] { kmeans::fit(all_ranks(), mine(3), {.k = 2, .restarts = 0}); }, {"restarts", "from 1"});
  check_refuses([&] { determinant::of_matrix(all_ranks(), mine(4)); }, {"not square"});
  rows[34] = NAN;
  check_refuses([&] { kmeans::fit(all_ranks(), mine(3), {.k = 2}); }, {"row 11, column 1", "nan"});
  check_refuses([&] { determinant::of_matrix(all_ranks(), mine(6)); }, {"row 5, column 4"});
  check_refuses([&] { neighbors::NeighborIndex(all_ranks(), neighbors::Metric::cosine).add(mine(3)); }, {"row 11"});
}

TEST_CASE("an index that is filled in parts finds the rows of the highest cosine") {
  constexpr Index columns = 5;
  const std::vector<double> rows = normals(300 * columns, 4);
  const std::vector<double> early(rows.begin(), rows.begin() + 100 * columns);
  const std::vector<double> late(rows.begin() + 100 * columns, rows.end());
  const std::vector<double> queries = normals(20 * columns, 5);
  neighbors::NeighborIndex index(all_ranks(), neighbors::Metric::cosine);
  index.add(uneven_share(world(), early, columns));
  index.search();
  index.add(uneven_share(world(), late, columns));

  std::vector<Index> expected;
  for (const double* query = queries.data(); query < queries.data() + queries.size(); query += columns) {
    std::vector<double> scores;
    for (const double* row = rows.data(); row < rows.data() + rows.size(); row += columns)
      scores.push_back(std::inner_product(row, row + columns, query, 0.0) /
                       std::sqrt(std::inner_product(row, row + columns, row, 0.0)));
    expected.push_back(std::max_element(scores.begin(), scores.end()) - scores.begin());
  }
  const auto search = [&](const neighbors::Options& options) {
    return gathered(world(), index.search(options, uneven_share(world(), queries, columns)).rows);
  };
  CHECK(search({.neighbors = 1, .recall = 1}) == expected);
  CHECK(search({.neighbors = 1, .tables = 64, .hashes = 4, .keep_tables = true}) == expected);
  CHECK(index.search({.neighbors = 1}).method.scheme.tables == 64);
  CHECK(search({.neighbors = 1}) == expected);
  CHECK(rows == normals(300 * columns, 4));
}

TEST_CASE("copies of documents are found") {
  const std::vector<std::string> all{"a b c d e f", "u v w x y z", "A b c d e f", "a b c d e f g"};
  const Range mine = world().my_share(4);
  neighbors::NeighborIndex index(all_ranks(), neighbors::Metric::jaccard);
  index.add(neighbors::shingle(std::span(all).subspan(mine.begin, mine.size()), {.lowercase = true}));
  const neighbors::Duplicates found = index.duplicates(0.8);
  CHECK(gathered(world(), found.groups) == std::vector<Index>{0, 1, 0, 0});
  CHECK(gathered(world(), found.pairs) == std::vector<Index>{0, 2, 0, 3, 2, 3});
  CHECK(gathered(world(), found.scores) == std::vector<double>{1, 0.8, 0.8});

  const std::vector<double> priorities{0, 0, 1, 2};
  const neighbors::Duplicates ranked = index.duplicates(0.8, {}, uneven_share(world(), priorities, 1));
  CHECK(gathered(world(), ranked.keeper) == std::vector<Index>{3, 1, 3, 3});
  CHECK(gathered(world(), ranked.keeper_score) == std::vector<double>{0.8, 1, 0.8, 1});
}

TEST_CASE("quotations are found in documents") {
  const auto share_of = [](const std::vector<std::string>& all) {
    const Range mine = world().my_share(std::ssize(all));
    return neighbors::shingle(std::span(all).subspan(mine.begin, mine.size()));
  };
  neighbors::NeighborIndex index(all_ranks(), neighbors::Metric::containment);
  index.add(share_of({"a b c d e f", "u v w x y z", "x c d e y"}));
  const neighbors::Matches found = index.matches(0.5, share_of({"q r s t", "b c d e"}));
  CHECK(gathered(world(), found.pairs) == std::vector<Index>{1, 0, 1, 2});
  CHECK(gathered(world(), found.scores) == std::vector<double>{1, 0.5});
  CHECK(gathered(world(), found.keep_queries) == std::vector<std::int8_t>{1, 0});
}

TEST_CASE("determinants of borrowed matrices, whose tridiagonal form has n + 1") {
  constexpr Index n = 50;
  std::vector<double> matrix(n * n);
  for (Index at = 0; at < n * n; ++at) matrix[at] = std::abs(at / n - at % n) > 1 ? 0 : at / n == at % n ? 2 : -1;
  const std::vector<double> before = matrix;
  for (const auto method : {determinant::Method::lu, determinant::Method::cholesky}) {
    const auto start = [&](const Context& context, const Communicator& comm) {
      return determinant::start(context, uneven_share(comm, matrix, n), {method, 8});
    };
    CHECK(finish_elsewhere(3, start).det.real() == Approx(n + 1));
    CHECK(gathered(world(), determinant::of_batch(all_ranks(), uneven_share(world(), matrix, n * n), {method}).dets)
              .at(0) == Approx(n + 1));
  }
  CHECK(matrix == before);

  const std::vector<std::complex<double>> pairs{{0, 1}, 2, 3, {0, 1}, 1, 1, 1, 1};
  const auto found = determinant::of_batch(all_ranks(), uneven_share(world(), pairs, 4));
  CHECK(std::abs(gathered(world(), found.dets).at(0) + 7.0) < 1e-14);
  CHECK(found.singular == 1);
}

TEST_CASE("a function and a formula are minimised, and a failure loses nothing") {
  Index calls_left = 1'000'000;
  const evolve::Function bowl = [&](std::span<const double> x) {
    if (--calls_left < 0) throw std::runtime_error("the licence expired");
    return (x[0] - 1) * (x[0] - 1) + (x[1] - 2.2) * (x[1] - 2.2);
  };
  const evolve::Problem problem{{{-5, 5}, {-5, 5, true}}, bowl};
  const evolve::Options options{.evaluations = 2000};
  const evolve::Result expected = evolve::minimize(Context(), problem, options);
  CHECK(expected.best[0] == Approx(1).margin(1e-4));
  CHECK(expected.best[1] == 2);

  const evolve::BatchFunction bowls{[&](std::span<const double> candidates, std::span<double> values) {
    for (std::size_t at = 0; at < values.size(); ++at) values[at] = bowl(candidates.subspan(2 * at, 2));
  }};
  CHECK(evolve::minimize(all_ranks(), {problem.bounds, bowls}, options).history == expected.history);

  calls_left = 100;
  auto failing = evolve::start(all_ranks(), problem, options);
  CHECK_THROWS_AS(failing.finish(), ObjectiveError);
  calls_left = 1'000'000;
  auto resumed = evolve::start(all_ranks(), problem, options);
  resumed.restore(failing.state());
  CHECK(resumed.finish().history == expected.history);

  CHECK(evolve::minimize(all_ranks(), {{{-5, 5}}, "(a - 1)^2", {"2 - a"}, {"a"}}, options).best[0] ==
        Approx(2).margin(1e-4));
  const auto both = [](std::span<const double> x, std::span<double> values) {
    values[0] = x[0];
    values[1] = -x[0];
  };
  CHECK(evolve::minimize(all_ranks(), {{{-5, 5}}, evolve::Functions{2, both}}, options).front ==
        evolve::minimize(Context(), {{{-5, 5}}, std::vector<std::string>{"x0", "-x0"}}, options).front);
  check_refuses([&] { evolve::minimize(all_ranks(), {{{-5, 5}}, "y"}); }, {"formula", "y"});
}

}  // namespace quinkit::test
