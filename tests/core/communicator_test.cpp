#include "core/memory.hpp"
#include "core/placement.hpp"
#include "core/text.hpp"
#include "core/threads.hpp"
#include "support.hpp"

namespace quinkit::test {

TEST_CASE("shares cover the rows in order, past 32 bits too") {
  for (const Index total : {Index{0}, Index{2}, Index{1001}, (Index{1} << 40) + 5}) {
    Index next = 0;
    for (Index part = 0; part < 7; ++part) {
      const Range rows = share(total, 7, part);
      CHECK(rows.begin == next);
      CHECK((rows.size() == total / 7 || rows.size() == total / 7 + 1));
      next = rows.end;
    }
    CHECK(next == total);
  }
}

TEST_CASE("gathering joins unequal parts in rank order") {
  std::vector<std::string> expected;
  for (int rank = 0; rank < world().size(); ++rank)
    expected.insert(expected.end(), rank, std::string(rank - rank % 2, 'x'));
  const int rank = world().rank();
  CHECK(world().gather_all(std::vector<std::string>(rank, std::string(rank - rank % 2, 'x'))) == expected);
  CHECK(world().total_before(rank + 1) == rank * (rank + 1) / 2);
}

TEST_CASE("an error on the last rank alone reaches every rank") {
  const auto fail_on_last = [] {
    if (world().rank() == world().size() - 1) refuse("only here");
  };
  check_refuses([&] { world().together(fail_on_last); }, {"only here"});
  CHECK_THROWS_AS(world().on_root([] { throw std::logic_error("a bug"); }), std::runtime_error);
}

TEST_CASE("of several failing blocks the first is reported") {
  const auto fail_from_40 = [](Range block, int) {
    if (block.begin >= 40) refuse("block {}.", block.begin);
  };
  check_refuses([&] { for_each_block("quinkit::test", 1000, 1, fail_from_40); }, {"block 40."});
}

TEST_CASE("ranks split the cores that they share") {
  const std::vector<Index> all{1, 1, 1, 1, 1, 1};
  CHECK(fair_threads(all, all) == 6);
  CHECK(fair_threads(all, std::vector<Index>(6, 3)) == 2);
  CHECK(fair_threads(all, std::vector<Index>(6, 8)) == 1);
  CHECK(fair_threads(std::vector<Index>{0, 0, 1, 1, 0, 0}, all) == 2);
}

TEST_CASE("more memory than a node has is refused before it is taken") {
  check_refuses([] { require_host_memory(world(), 1e17, "the table"); }, {"the table", "PB of memory"});
}

TEST_CASE("numbers in names sort by value") {
  std::vector<std::string> names{"p10.npy", "p2.npy", "p1b.npy", "p01.npy", "a"};
  std::sort(names.begin(), names.end(), natural_less);
  CHECK(names == std::vector<std::string>{"a", "p01.npy", "p1b.npy", "p2.npy", "p10.npy"});
}

}  // namespace quinkit::test
