#include "io/source/sparse.hpp"

#include <set>

#include "config/yaml.hpp"
#include "support.hpp"

namespace quinkit::test {
namespace {

using Row = std::vector<std::pair<std::uint64_t, double>>;

std::vector<Row> read(const std::string& name, const std::string& content, const std::string& keys = "") {
  const Folder folder;
  const std::string yaml = "{path: " + folder.write(name, content) + ", " + keys + "}";
  const Sparse sparse = read_sparse(
      {world()}, Source(world(), Settings(parse_yaml(yaml, {"test", "/"}, false), source_keys(), "data")), {true});
  const std::span<std::uint32_t> narrow = sparse.features.values<std::uint32_t>();
  const std::vector<std::uint64_t> features =
      world().gather_all(sparse.features.element().bytes == 4 ? std::vector<std::uint64_t>(narrow.begin(), narrow.end())
                                                              : sparse.features.to_vector<std::uint64_t>());
  const std::vector<double> values = world().gather_all(as_doubles(sparse.values.value()));
  std::vector<Row> rows;
  Index at = 0;
  for (const Index size : world().gather_all(sparse.sizes.to_vector<Index>())) {
    Row& row = rows.emplace_back();
    for (; std::ssize(row) < size; ++at) row.emplace_back(features[at], values[at]);
  }
  return rows;
}

TEST_CASE("libsvm is read as people write it") {
  const std::vector<Row> expected{{{0, 0.5}, {12345678, 1}, {123456789, -2}}, {}, {{3, 3}}, {{7, 1}}};
  CHECK(read("x.svm", "1 0:0.5 12345678:1 123456789:-2\n-1\n2 3:3\n0 7:1\n") == expected);
  CHECK(read("x.svm",
             "\xEF\xBB\xBF# made by hand\r\n\r\n+1 QID:4\t123456789:-2e0  0:.5 12345678:+1 # 5:5\r\n1,2 9:0\r\n"
             "cat 3:1 3:2\r\n 7:1") == expected);
  CHECK(read("x.svm", "1 0:0.5 12345678:1 123456789:-2\r-1\r2 3:3\r0 7:1\r") == expected);
}

TEST_CASE("a file of many pieces gives every row once, and a fault its line") {
  std::string text;
  std::vector<Row> expected(3000);
  for (std::size_t row = 0; row < expected.size(); ++row) {
    text += row % 100 == 0 ? "\n1" : "1";
    for (std::size_t at = 0; at < (row == 1500 ? 300'000 : row % 200); ++at) {
      expected[row].emplace_back(at * row, 1);
      text += " " + std::to_string(at * row) + ":1";
    }
    text += "\n";
  }
  CHECK((read("x.svm", text) == expected));
  for (const char* word : {"5", "5:", "5:x", "5:1,5", "5:nan", "-5:1", "5:1:2", "99999999999999999999:1"})
    check_refuses([&] { read("x.svm", text + "1 2:1 " + word + "\n1 oops\n"); }, {"x.svm, line 3031", word});
}

TEST_CASE("items are separated by commas if a file has any") {
  CHECK(read("x.dat", "3 1\t3 \n\n2\n") == std::vector<Row>{{{1, 1}, {3, 2}}, {}, {{2, 1}}});
  const std::vector<Row> baskets = read("x.dat", "whole milk\n whole milk , eggs,,\r\n\"eggs\",\"a, b\"\n07,7\n");
  CHECK(baskets == read("x.dat", "whole milk\neggs;whole milk\na, b;eggs\n7;07", "separator: semicolon"));
  CHECK(baskets[0].size() == 1);
  CHECK(baskets[3].size() == 2);
  check_refuses([] { read("x.dat", "a;b\nc\n"); }, {"semicolon", "separator"});
  check_refuses([] { read("x.dat", "a,b\n\"c,d\n"); }, {"line 2", "quote"});
}

TEST_CASE("documents become shingles") {
  const std::vector<Row> words = read("x.txt", "a b c d a b c\na\tb\xC2\xA0 c\r\nb a\na b\n \nA b c", "format: text");
  std::vector<std::size_t> sizes;
  std::set<std::uint64_t> distinct;
  for (const Row& row : words) {
    sizes.push_back(row.size());
    for (const auto& entry : row) distinct.insert(entry.first);
  }
  CHECK(sizes == std::vector<std::size_t>{4, 1, 1, 1, 0, 1});
  CHECK(distinct.size() == 7);
  const std::vector<Row> letters =
      read("x.txt", "ÉTÉΣ\nétéς\n", "format: text, shingle: 2, shingle_unit: char, lowercase: true");
  CHECK(letters[0].size() == 3);
  CHECK(letters[0] == letters[1]);
  check_refuses([] { read("x.txt", "fine\ncaf\xE9 noir\n", "format: text"); }, {"line 2", "UTF-8"});
}

TEST_CASE("JSON Lines give their field's text") {
  CHECK(read("x.jsonl", "{\"n\": [1], \"body\": \"caf\\u00e9\\nau lait\"}\n\n{\"body\": null}\n", "field: body") ==
        read("x.txt", "café au lait\n\n", "format: text"));
  check_refuses([] { read("x.jsonl", "{\"text\": \"a\"}\n{\"Text\": \"b\"}\n"); }, {"line 2", "'Text'"});
  check_refuses([] { read("x.jsonl", "{\"text\": \"a\"}\n{\"text\": \"b"); }, {"line 2", "cut off"});
}

TEST_CASE("a Matrix Market file gives its rows, mirrored and added up") {
  CHECK(read("x.mtx", "%%MatrixMarket matrix coordinate real symmetric\n3 3 3\n3 1 2\n1 1 5\n3 1 0.5\n") ==
        std::vector<Row>{{{1, 5}, {3, 2.5}}, {}, {{1, 2.5}}});
}

}  // namespace
}  // namespace quinkit::test
