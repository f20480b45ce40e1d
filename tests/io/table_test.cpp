#include "config/yaml.hpp"
#include "io/source/dense.hpp"
#include "io/source/join.hpp"
#include "support.hpp"

namespace quinkit::test {
namespace {

using Values = std::vector<double>;

Dense read_source(const Folder& folder, const std::string& keys, const DenseRequest& request = {}) {
  const Settings settings(parse_yaml("{" + keys + "}", {"a.yaml", folder.path()}, true), source_keys(), "data");
  return read_dense({world()}, settings, request);
}

Dense read_table(const std::string& text, const std::string& keys = "", const DenseRequest& request = {}) {
  const Folder folder;
  folder.write("x.csv", text);
  return read_source(folder, "path: x.csv, " + keys, request);
}

Values all_of(const Array& array) { return world().gather_all(array.to_vector<double>()); }
Values values_of(const std::string& text, const std::string& keys = "") {
  return all_of(read_table(text, keys).values);
}

std::string repeated(const std::string& line, int times) {
  std::string text;
  for (int turn = 0; turn < times; ++turn) text += line;
  return text;
}

void check_table_refused(const std::string& text, const std::string& keys, std::initializer_list<std::string> phrases) {
  INFO(text);
  check_refuses([&] { read_table(text, keys); }, phrases);
}

}  // namespace

TEST_CASE("a table gives the same values however it was saved") {
  const std::string text =
      GENERATE(as<std::string>(), "1.5,2000\n3,4.25\n-5,6\n",
               "\xef\xbb\xbf"
               "a,b\r\n1.5,2000\r\n3,4.25\r\n-5,6",
               "a,b\r1.5,2000\r3,4.25\r-5,6\r", "a;b\n1,5;2.000\n3;4,25\n-5;6\n",
               "sep=;\na;b\n1,5;2 000\n3;4,25\n\u2212"
               "5;6\n",
               "a\tb\n1,5\t2000\n\n3\t4,25\n-5\t6\n\n", "a,b\n\"1,5\",2000\n3,\"4,25\"\n-5,6\n",
               "a,b\n1.5,\"2,000\"\n3,4.25\n-5,6\n", "a|b\n1.5|2000\n3|4.25\n-5|6\n",
               "# comment\n  1.5D+00   2e3 # note\n +3\t4.25\n# more\n -5 6.\n",
               "Measurements of 2024\n1.5 2000\n3 4.25\n-5 6\n",
               "Lab results, March\n\n\"a\nin m\",\"b \"\"x\"\"\"\n\"1.5\", 2000\n3, 4.25\n,\n-5, 6\n",
               "Lab results,,\nExported,2024-03-01,\n,,\na,b,\n1.5,2000,\n3,4.25,\n-5,6,\n",
               ",,\n,a,b\n,1.5,2000\n,3,4.25\n,-5,6\n", "Title\nRun,7,of,9\na,b\n1.5,2000\n3,4.25\n-5,6\n",
               ",a,b\n0,1.5,2000\n1,3,4.25\n2,-5,6\n", ",0,1\n0,1.5,2000\n1,3,4.25\n2,-5,6\n");
  INFO(text);
  const Dense dense = read_table(text);
  CHECK(dense.values.shape() == Shape{3, 2});
  CHECK(all_of(dense.values) == Values{1.5, 2000, 3, 4.25, -5, 6});
}

TEST_CASE("tables of one column or one row") {
  CHECK(values_of("body mass\n1.5\n2\n") == Values{1.5, 2});
  CHECK(values_of("1,2,3") == Values{1, 2, 3});
  CHECK(values_of("x\n1,5\n2,5\n", "decimal: comma") == Values{1.5, 2.5});
  CHECK(values_of("x\n1,5\n2,5\n", "separator: comma") == Values{1, 5, 2, 5});
}

TEST_CASE("a bad row is refused with its place, and never skipped") {
  check_table_refused("a,b\n1,2\n\n3\n5,6\n", "", {"x.csv, line 4", "has 1 value", "2 columns"});
  check_table_refused("1\n2,3\n4,5\n", "", {"line 1", "has 1 value"});
  check_table_refused("p,1\nq,2,3\nr,4,5\n", "drop: [0]", {"line 1", "has 2 values"});
  check_table_refused("1,2\n3,4,5\n6,7\n", "", {"line 2", "has 3 values"});
  check_table_refused("a,b\n1,2\n3,4\n5", "", {"line 4", "cut off"});
  check_table_refused("a,b\n1,2\n3,4\n5,\"6\n", "", {"line 4", "quote"});
  check_table_refused("1,oops\n3,4\n5,6\n", "", {"line 1", "'oops'"});
  check_table_refused("a,b\nx,y\n3,4\n5,6\n", "", {"line 2", "column 'a'", "'x'"});
  check_table_refused("1,(2)\n(3),(4)\n5,6\n7,8\n", "", {"line 1", "'(2)'"});
  check_table_refused("a,b\n1,2\n#N/A,4\n5,6\n", "", {"line 3", "missing"});
  check_table_refused("a,b\n1,2\n3,\n5,6\n", "", {"line 3 (row 1)", "column 'b'", "missing"});
  check_table_refused("a,b\n1,2\n3,4\n5,1e999\n", "", {"row 2", "column 'b'", "infinite"});
  check_table_refused("a,b\n", "", {"no rows"});
  check_table_refused("", "", {"no rows"});
  check_table_refused(std::string("\xff\xfe"
                                  "1\0,\0",
                                  6),
                      "", {"UTF-8"});
}

TEST_CASE("an ambiguous table is refused with the key that settles it") {
  check_table_refused("a\tb\n1,234\t5\n2\t6\n", "", {"line 2", "'1,234'", "'decimal'"});
  CHECK(values_of("a\tb\n1,234\t5\n", "decimal: point") == Values{1234, 5});
  check_table_refused("x\n1,5\n2,5\n", "", {"two columns", "decimal: comma"});
  check_table_refused("a,b\n1,2,3\n4,5,6\n", "", {"line 1", "skip: 1"});
  CHECK(values_of("a,b\n1,2,3\n4,5,6\n", "skip: 1") == Values{1, 2, 3, 4, 5, 6});
  check_table_refused("0,1,2\n5,9,7\n4,4,8\n1,1,2\n", "", {"header: true"});
  CHECK(values_of("0,1,2\n5,9,7\n", "header: true") == Values{5, 9, 7});
  check_table_refused("0,1\n0.5,1.5\n2.5,3.5\n", "", {"header: true"});
  check_table_refused("id,400,410,420\np,0.5,0.1,0.7\n", "key: 0", {"header: true"});
  check_table_refused("x y\n4 10 20\n9 30 40\n", "", {"header: true", "skip: 1"});
  check_table_refused("1\t2\t3\n" + repeated("4\t5\t6\n", 500) + "7\t\t8\t9\n", "", {"line 502", "separator: blanks"});
}

TEST_CASE("one decimal mark holds for a whole source") {
  CHECK(values_of("a;b\n4.310;1\n1.202.500;2\n") == Values{4310, 1, 1202500, 2});
  CHECK(values_of("a\tb\n4,310\t1\n1,202,500\t2\n") == Values{4310, 1, 1202500, 2});
  CHECK(values_of("a;b\n4.310;10.200.100.250\n", "columns: [a]") == Values{4.31});
  const std::string early = "a\tb\n" + repeated("1.500\t1\n", 3000);
  CHECK(values_of(early + "2,5\t1\n").front() == 1500);
  CHECK(values_of(early + "1.000.000\t1\n").front() == 1500);
  CHECK(values_of(early + "2.5\t1\n").front() == 1.5);
  CHECK(values_of("a\tb\n" + repeated("1,500\t1\n", 3000) + "2.5\t1\n").front() == 1500);
  check_table_refused(early + "2,5\t2.5\n", "", {"line 2 ", "'1.500'", "'2,5'", "'decimal'"});
  check_table_refused("a;b\n4.310;1,234\n", "", {"'decimal'"});
  check_table_refused("a;b\n4.310;1.202.500\n", "columns: [a]", {"'decimal'"});
  const Folder folder;
  folder.write("1.csv", "a;b\n3.200;4\n");
  folder.write("2.csv", "a;b\n1.500;2,5\n");
  CHECK(all_of(read_source(folder, "path: '*.csv'").values) == Values{3200, 4, 1500, 2.5});
  folder.write("3.csv", "a,b\n1.5,2\n");
  check_refuses([&] { read_source(folder, "path: '*.csv'"); }, {"1.csv", "'decimal'"});
}

TEST_CASE("a line that starts with a hash is a row if it has the table's cells") {
  const std::string text = GENERATE(as<std::string>(), "id,x\n#501,1\n# a note, or two\n502,2\n#503,3\n",
                                    "#made,today\nid,x\n#ff0000,1\n#id,x\n#00ff00,2\n#0000ff,3\n",
                                    "#ff0000 1\n#00ff00 2\n#a longer note\nblue 3\n", "#1\t1\n#2\t2\n#3\t3\n");
  INFO(text);
  CHECK(values_of(text, "key: 0") == Values{1, 2, 3});
  CHECK(values_of("a,b\n1,2\n#3,4\n5,6\n") == Values{1, 2, 5, 6});
  CHECK(values_of("colour\n#f00\n#0f0\n", "categorical: [colour]") == Values{0, 1, 1, 0});
}

TEST_CASE("row names and headers of numbers are no values") {
  const std::string text =
      GENERATE(as<std::string>(), "\"x\" \"y\"\n\"1\" 1.5 2.5\n\"7\" 3.5 4.5\n", "x\ty\n1\t1.5\t2.5\n2\t3.5\t4.5\n",
               "x y\nMazda 1.5 2.5\nFiat 3.5 4.5\n", "\"x\",\"y\"\n\"a b\",1.5,2.5\n\"c\",3.5,4.5\n",
               "Unnamed: 0,x,y\n0,1.5,2.5\n1,3.5,4.5\n", ",Unnamed: 0.1,Unnamed: 0,x,y\n0,0,0,1.5,2.5\n1,1,1,3.5,4.5\n",
               "...1,x,y\n1,1.5,2.5\n2,3.5,4.5\n", "2019,2020\n1.5,2.5\n3.5,4.5\n");
  INFO(text);
  CHECK(values_of(text) == Values{1.5, 2.5, 3.5, 4.5});
  CHECK(values_of("\"x\"\n\"1\" 5\n\"2\" 6\n") == Values{5, 6});
  CHECK(values_of("\"x\" \"y\"\n\"1\" 5 7\n\"2\" 6 8\n", "columns: [y]") == Values{7, 8});
  CHECK(values_of("country,2019,2020\nChile,15,25\nPeru,35,45\n", "key: 0") == Values{15, 25, 35, 45});
  CHECK(values_of("0,1,2\n0.5,1.5,2\n") == Values{0.5, 1.5, 2});
  CHECK(values_of("0,1,2\n3,4,5\n").size() == 6);
  CHECK(values_of("a,1999,2003\nb,2001,2002\n", "key: 0").size() == 4);
  CHECK(values_of("Some title\n1.5 2 3\n2.5 4 5\n").size() == 6);
}

TEST_CASE("names are compared as people read them") {
  const Dense data = read_table("id,x\n3,1\ncaf\u00e9,2\nNew York,3\n007,4\n7,5\n", "key: id");
  const Dense other = read_table("id,w\n7.00,5\n007,4\nNew\u00a0York,3\ncafe\u0301,2\n3.0,1\n", "key: id");
  CHECK(all_of(rows_matching(world(), data, other)) == Values{1, 2, 3, 4, 5});
  CHECK(read_table("c\n3\n3.0\n03\n1.10\n1.1\n", "categorical: all, header: true").values.column_names ==
        std::vector<std::string>{"c=03", "c=1.1", "c=1.10", "c=3"});
  CHECK(values_of("Gro\u0308\u00dfe\u00a0(m),b\n1,2\n", "columns: [gr\u00f6\u00dfe (m)]") == Values{1});
}

TEST_CASE("columns are chosen by name or position") {
  const std::string text = "id,Size,2019\nx,1,2\ny,3,4\n";
  CHECK(values_of(text, "drop: [ID]") == Values{1, 2, 3, 4});
  CHECK(values_of(text, "columns: [-1, size]") == Values{2, 1, 4, 3});
  CHECK(values_of("# a b\n1 2\n3 4\n", "columns: [b]") == Values{2, 4});
  check_table_refused("id,Size\nx,1\n", "drop: [sise]", {"data.drop", "did you mean 'Size'"});
  check_table_refused(text, "columns: [7]", {"3 columns"});
}

TEST_CASE("missing values are filled, and columns or rows scaled") {
  CHECK(values_of("a,b\n1,NA\n,4\n3,8\n", "missing: mean") == Values{1, 6, 2, 4, 3, 8});
  CHECK(values_of("a,b\n1,nan\n2,4\n", "missing: -1") == Values{1, -1, 2, 4});
  CHECK(values_of("1,0.1\n3,0.1\n", "scale: standard") == Values{-1, 0, 1, 0});
  CHECK(values_of("3,4\n0,0\n", "scale: unit") == Values{0.6, 0.8, 0, 0});
}

TEST_CASE("new rows get the training rows' categories and scaling, by column name") {
  const Dense trained = read_table("size,colour\n1,red\n3,blue\n", "categorical: [colour], scale: standard");
  CHECK(trained.values.column_names == std::vector<std::string>{"size", "colour=blue", "colour=red"});
  CHECK(all_of(trained.values) == Values{-1, -1, 1, 1, 1, -1});
  const Dense fresh = read_table("colour,note,size\nred,x,5\ngreen,y,2\n", "", {&trained.encoding});
  CHECK(all_of(fresh.values) == Values{3, -1, 1, 0, -1, -1});
  check_refuses([&] { read_table("colour,mass\nred,5\n", "", {&trained.encoding}); }, {"'size'", "the model"});
}

TEST_CASE("a table of words has a header only if its first line is unlike the rest") {
  CHECK(values_of("cap,stem\nx,y\nz,y\n", "categorical: all") == Values{1, 0, 1, 0, 1, 1});
  CHECK(values_of("x,y\nz,y\n", "categorical: all") == Values{1, 0, 1, 0, 1, 1});
}

TEST_CASE("keyed tables are joined, and keys never pass through floats") {
  const Dense data = read_table("id,x\n9007199254740993,1\n9007199254740992,2\n007,3\n7,4\n", "key: id");
  const std::string weights = "w,id\n40,7\n30,007\n99,a much longer key that has no partner\n20,9007199254740992\n";
  CHECK(all_of(rows_matching(world(), data, read_table(weights + "10,9007199254740993\n", "key: id"))) ==
        Values{10, 20, 30, 40});
  check_refuses([&] { rows_matching(world(), data, read_table(weights, "key: id")); },
                {"row 0", "'9007199254740993'", "no row"});
  check_refuses([&] { rows_matching(world(), data, read_table(weights + "1,9007199254740993\n2,7\n", "key: id")); },
                {"'7'", "several"});
}

TEST_CASE("shards are joined in natural order, with columns matched by name") {
  const Folder folder;
  folder.write("part10.csv", "b;a\n6;5\n");
  folder.write("part2.csv", "a,b\n1,2\n3,4\n");
  folder.write("part3.csv", "");
  const Dense dense = read_source(folder, "path: part*.csv");
  CHECK(all_of(dense.values) == Values{1, 2, 3, 4, 5, 6});
  CHECK(dense.offsets == std::vector<Index>{0, 2, 2, 3});
  folder.write("part11.csv", "a,c\n7,8\n");
  check_refuses([&] { read_source(folder, "path: part*.csv"); }, {"part11.csv", "'b'"});
}

TEST_CASE("a table of many pieces is read whole, with line ends inside its quotes or not") {
  const std::string note =
      GENERATE(as<std::string>(), std::string(200, 'n'), "\"" + std::string(190, '\n') + "7,fake row\n\"");
  constexpr Index rows = 45'000;
  std::string text = "x,note\n";
  Values expected;
  for (Index row = 0; row < rows; ++row) {
    text += fmt::format("{},{}\n", row, note);
    expected.push_back(static_cast<double>(row));
  }
  const bool is_whole = values_of(text, "columns: [x]") == expected;
  CHECK(is_whole);
  const auto lines = std::count(text.begin(), text.end(), '\n');
  check_refuses([&] { read_table(text + "bad,n\n", "columns: [x]"); },
                {fmt::format("line {} (row {})", lines + 1, rows)});
}

}  // namespace quinkit::test
