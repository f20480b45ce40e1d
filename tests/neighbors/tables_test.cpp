#include <utility>

#include "core/traffic.hpp"
#include "neighbors/made_rows.hpp"
#include "solvers/neighbors/duplicates/groups.hpp"

namespace quinkit::neighbors::test {
namespace {

std::vector<Set> families(Index rows) {
  const RandomStream random(3, "test");
  std::vector<Set> sets(rows);
  for (Index row = 0; row < rows; ++row)
    sets[row] = run_of(static_cast<std::uint32_t>(100 * random.below(rows / 20, row) + row % 7), row % 11);
  return sets;
}

HostLists shortlists(const SharedRows& data, Searcher& searcher, const std::vector<Row>& which, Row first_self,
                     Index keep) {
  searcher.hash(all_of(data));
  searcher.build_tables([] {});
  const Lists& lists = searcher.shortlist(QueryBlock{data.local(), which, first_self}, keep);
  keep_best(lists, keep, Kernel::portable);
  return lists.to_host();
}

TEST_CASE("a shortlist has the rows that collide most often, and the lowest in a tie") {
  // Above 2^18 rows the host counts in another way.
  for (const Index rows : {777, 270'001}) {
    const SharedRows data = shared(world(), families(rows));
    const Scheme scheme{5, 1, 1000};
    const std::vector<BucketKey> keys = world().gather_all(keys_of(data, scheme, SearchSpec()));
    const std::vector<Row> which = data.held_of(draw_rows(rows, 24, RandomStream(0, "queries")));
    for (const Kernel kernel : {Kernel::tuned, Kernel::portable}) {
      Searcher searcher(data, Hashing{scheme}, SearchSpec{.kernel = kernel});
      HostLists found = shortlists(data, searcher, which, data.first(), 6);
      for (const List& list : found.lists) {
        const Index self = data.first() + list.query;
        std::vector<std::pair<double, Row>> expected;
        for (Row row = 0; row < rows; ++row) {
          int count = 0;
          for (Index table = 0; table < 5; ++table) count += keys[5 * row + table] == keys[5 * self + table] ? 1 : 0;
          if (count > 0 && row != self && self % 11 != 0) expected.emplace_back(-count, row);
        }
        std::sort(expected.begin(), expected.end());
        expected.resize(std::min<std::size_t>(expected.size(), 6));
        std::vector<std::pair<double, Row>> got;
        for (const Match& match : found.of(list)) got.emplace_back(-match.score, match.row);
        CHECK(got == expected);
      }
    }
  }
}

TEST_CASE("a reservoir is a uniform sample of its bucket over all ranks") {
  constexpr int rows = 41;
  constexpr int places = 5;
  constexpr int tables = 4000;
  const SharedRows data = shared(world(), std::vector<Set>(rows, Set{7}));
  TableSorter sorter(data, DeviceArray<BucketKey>(keys_of(data, Scheme{tables, 1, places}, SearchSpec())), tables, 0);
  const SortedTables& sorted = sorter.sort(Range{0, tables}, places);
  std::vector<Index> together(Index{rows} * rows);
  for (Index table = 0; table < tables; ++table) {
    const std::vector<Entry> entries = sorted.entries.to_vector(sorted.runs[table]);
    const Priorities order = Priorities::of_table(0, table);
    for (const Entry a : entries) {
      for (const Entry b : entries) ++together.at(order.row_of(a) * rows + order.row_of(b));
    }
  }
  world().sum(together);
  const auto deviation = [&](int a, int b) {
    const double chance = static_cast<double>(places) / rows * (a == b ? 1 : (places - 1.0) / (rows - 1));
    return (static_cast<double>(together[a * rows + b]) - tables * chance) / std::sqrt(tables * chance * (1 - chance));
  };
  Index kept = 0;
  double squares = 0;
  for (int a = 0; a < rows; ++a) {
    kept += together[a * rows + a];
    CHECK(std::abs(deviation(a, a)) < 4);
    for (int b = 0; b < a; ++b) squares += deviation(a, b) * deviation(a, b);
  }
  CHECK(kept == Index{places} * tables);
  CHECK(std::abs(squares / (rows * (rows - 1) / 2.0) - 1) < 0.2);
}

TEST_CASE("groups are labelled by their lowest row, wherever their edges were found") {
  constexpr Row rows = 500;
  const SharedRows data = shared(world(), std::vector<Set>(rows));
  const RandomStream random(5, "test");
  Groups groups(data);
  std::vector<Row> expected(rows);
  std::iota(expected.begin(), expected.end(), 0);
  std::vector<Edge> mine;
  for (Index at = 0; at < 450; ++at) {
    const Edge edge{static_cast<Row>(random.below(rows, 2 * at)), static_cast<Row>(random.below(rows, 2 * at + 1))};
    const Row low = std::min(expected[edge.first], expected[edge.second]);
    std::replace(expected.begin(), expected.end(), Row{std::max(expected[edge.first], expected[edge.second])}, low);
    if (at % world().size() == world().rank()) mine.push_back(edge);
    if (at % 150 == 149) groups.unite(std::exchange(mine, std::vector<Edge>()));
  }
  CHECK(world().gather_all(groups.labels) == expected);
}

TEST_CASE("memory, candidates and bytes received fall from 2 ranks to 8", "[.eight_ranks]") {
  REQUIRE(world().size() == 8);
  const auto most_on_a_rank = [](const Communicator& comm) {
    const SharedRows data = shared(comm, families(20'000));
    const Index before = world().counters().bytes;
    Searcher searcher(data, Hashing{Scheme{32, 2, 16}}, SearchSpec());
    const HostLists found = shortlists(data, searcher, all_of(data), data.first(), 1000);
    double candidates = 0;
    for (const List& list : found.lists) candidates += list.size;
    std::vector<double> figures{static_cast<double>(searcher.table_bytes()), candidates,
                                static_cast<double>(world().counters().bytes - before)};
    world().max(figures);
    return figures;
  };
  const std::vector<double> on_two = most_on_a_rank(world().split(world().rank() / 2));
  const std::vector<double> on_eight = most_on_a_rank(world());
  CHECK(on_eight[0] < 0.3 * on_two[0]);
  CHECK(on_eight[1] < 0.3 * on_two[1]);
  CHECK(on_eight[2] < 0.5 * on_two[2]);  // of its quarter of the work, 7/8 and not 1/2 comes from other ranks
}

}  // namespace
}  // namespace quinkit::neighbors::test
