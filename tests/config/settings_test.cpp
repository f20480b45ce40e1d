#include "config/settings.hpp"

#include "config/scalars.hpp"
#include "config/yaml.hpp"
#include "support.hpp"

namespace quinkit::test {
namespace {

const Keys& example_keys() {
  static const Keys file{{.name = "path", .type = Key::Type::path},
                         {.name = "drop", .type = Key::Type::column, .list = true}};
  static const Keys keys{
      {.name = "count", .type = Key::Type::integer, .fallback = "3", .minimum = 1},
      {.name = "rate", .type = Key::Type::real, .fallback = "1e-4"},
      choice_key("mode", {"quick", "thorough"}, ""),
      {.name = "file", .type = Key::Type::map, .children = &file, .shorthand = "path"},
  };
  return keys;
}

Node parse(const std::string& text) { return parse_yaml(text, {"a.yaml", "/configs"}, true); }
Settings settings_of(const std::string& text) { return {parse(text), example_keys(), "top"}; }

}  // namespace

TEST_CASE("scalars mean what people mean by them") {
  CHECK(parse_integer("1e6") == 1'000'000);
  CHECK(parse_integer("010") == 10);
  CHECK(parse_integer("200_000") == 200'000);
  CHECK(parse_integer("9007199254740993") == 9007199254740993);
  for (const char* bad : {"1.5", "1e30", "ten", "", "0x10", "nan"}) CHECK_FALSE(parse_integer(bad));
  CHECK(parse_truth("Yes") == true);
  CHECK(parse_duration("90s") == 90);
  CHECK(parse_duration("1h30m") == 5400);
  CHECK(parse_duration("1:30:00") == 5400);
  CHECK(parse_duration("10:30") == 630);
  CHECK(parse_duration("2-12") == 216'000);
  for (const char* bad : {"soon", "-5s", "10x", "1:2:3:4", "m"}) CHECK_FALSE(parse_duration(bad));
  CHECK(parse_size("500MB") == 500'000'000);
  CHECK(parse_size("1.5 gib") == Index{3} << 29);
  CHECK(parse_size("4G") == Index{4} << 30);
  for (const char* bad : {"4000", "GB", "-1GB", "0MB", "4 gigs", "1e9TB", ""}) CHECK_FALSE(parse_size(bad));
}

TEST_CASE("settings fill in defaults and resolve paths") {
  const Settings settings = settings_of("count: 1e3\nfile: x.csv");
  CHECK(settings.integer("count") == 1000);
  CHECK(settings.real("rate") == 1e-4);
  CHECK_FALSE(settings.given("rate"));
  CHECK(settings.map("file").text("path") == "/configs/x.csv");
}

TEST_CASE("a mistake is named with its line and its remedy") {
  check_refuses([] { settings_of("count: 1\ncuont: 2"); }, {"a.yaml, line 2", "'cuont'", "did you mean 'count'"});
  check_refuses([] { settings_of("count: 1\ncount: 2"); }, {"line 2", "repeated"});
  check_refuses([] { settings_of("count: 0"); }, {"top.count", "at least 1", "'0'"});
  check_refuses([] { settings_of("mode: thorogh"); }, {"did you mean 'thorough'"});
  check_refuses([] { settings_of("file: {path: a, drop: [[1]]}"); }, {"top.file.drop", "not a list"});
  check_refuses([] { settings_of("count: [1"); }, {"not valid YAML"});
  check_refuses([] { settings_of("count: 1\n---\ncount: 2"); }, {"several YAML documents"});
}

TEST_CASE("runaway nesting and aliases are refused") {
  check_refuses([] { parse(std::string(100, '[') + std::string(100, ']')); }, {"nested"});
  check_refuses([] { parse("&a [*a]"); }, {"nested"});
  std::string text = "a0: &a0 [1, 1, 1, 1]\n";
  for (int level = 1; level < 20; ++level)
    text += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}]\n", level, level - 1);
  check_refuses([&] { parse(text); }, {"too large"});
}

TEST_CASE("merge keys give way to a map's own") {
  const Node root = parse("a: &a {count: 5, rate: 2}\nb: {<<: *a, count: 6}");
  const Settings settings(*root.find("b"), example_keys(), "b");
  CHECK(settings.integer("count") == 6);
  CHECK(settings.real("rate") == 2);
}

TEST_CASE("a value set from outside keeps a shorthand, and has its own folder") {
  Node root = parse("file: x.csv");
  set_path(root, "file.drop", parse_yaml("[-1, '7']", {"--set", "/here"}, false));
  const Settings file = Settings(root, example_keys(), "").map("file");
  CHECK(file.text("path") == "/configs/x.csv");
  CHECK(file.columns("drop")[0].position == -1);
  CHECK_FALSE(file.columns("drop")[1].position);

  set_path(root, "file.path", parse_yaml("y.csv", {"--set", "/here"}, false));
  CHECK(Settings(root, example_keys(), "").map("file").text("path") == "/here/y.csv");
}

TEST_CASE("spelling and defaults are no change") {
  const auto flat = [](const std::string& text) { return settings_of(text).flatten(Key::Change::invalidates); };
  CHECK(flat("{count: 1e1, rate: 0.0001, mode: 'quick'}") == flat("count: 10"));
  CHECK(flat("count: 10") == std::map<std::string, std::string>{{"count", "10"}});
}

}  // namespace quinkit::test
