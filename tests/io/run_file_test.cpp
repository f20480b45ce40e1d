#include "io/store/run_file.hpp"

#include <numeric>

#include "io/rewrite/value.hpp"
#include "io/store/run_file_writer.hpp"
#include "support.hpp"

namespace quinkit::test {
namespace {

constexpr Index marker = 0x0123456789abcdef;

std::string write_example(const Folder& folder, Index rows) {
  const Array counts = Array::distributed(element_of<Index>, {rows, 2}, world().my_share(rows));
  std::iota(counts.values<Index>().begin(), counts.values<Index>().end(), marker + 2 * counts.rows().begin);
  const StageRecord record{
      .name = "s", .finished = true, .provenance = {{{"task", "test"}}, {}, {}, {{"data", "/a b.csv", {3, 4}, 5}}}};
  std::string path = folder.path() + "/r.h5";
  write_run_file(world(), path, {},
                 {{record, StageEntry::Content::arrays, {{"group/counts", counts}, {"one", Array::scalar(1.5)}}}});
  return path;
}

}  // namespace

TEST_CASE("distributed arrays are stored in global order, even when ranks hold no rows") {
  const Index rows = GENERATE(0, 2, 1001);
  const Folder folder;
  const StageRecord record = find_finished_stage(write_example(folder, rows), "s");
  CHECK(record.provenance.inputs.at(0).path == "/a b.csv");
  const StoredStage stage(record);
  stage.verify(world());
  std::vector<Index> expected(2 * rows);
  std::iota(expected.begin(), expected.end(), marker);
  CHECK(stage.read("group/counts").to_vector<Index>() == expected);
  CHECK(stage.read("one").shape().empty());
}

TEST_CASE("one flipped bit in an array is found") {
  const Folder folder;
  std::ifstream file(write_example(folder, 1001), std::ios::binary);
  std::string bytes(std::istreambuf_iterator<char>(file), {});
  const Index last = marker + 2001;
  bytes.at(bytes.find(std::string(reinterpret_cast<const char*>(&last), sizeof last))) ^= 1;
  const std::string damaged = folder.write("damaged.h5", bytes);
  check_refuses([&] { StoredStage(find_finished_stage(damaged, "s")).verify(world()); },
                {"damaged.h5", "checksum of group/counts"});
}

TEST_CASE("text in an exported cell stays text") {
  CHECK(csv_cell("plain") == "plain");
  CHECK(csv_cell("-12.5") == "-12.5");
  CHECK(csv_cell("=1+1") == "'=1+1");
  CHECK(csv_cell("-1+A2") == "'-1+A2");
  CHECK(csv_cell("a,\"b\"") == "\"a,\"\"b\"\"\"");
}

}  // namespace quinkit::test
