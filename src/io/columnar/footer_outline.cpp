#include "io/columnar/footer_outline.hpp"

#include <functional>
#include <vector>

namespace quinkit {
namespace {

/// Thrift's compact protocol. Past a fault it reads zeros, which end every structure.
class ThriftReader {
 public:
  enum Type { byte = 3, i16, i32, i64, real, binary, list, set, map, structure, uuid };

  explicit ThriftReader(std::string_view bytes) : rest_(bytes) {}

  Index integer() {
    const std::uint64_t zigzag = unsigned_integer();
    return static_cast<Index>(zigzag >> 1) ^ -static_cast<Index>(zigzag & 1);
  }

  /// Skips each field for which `take(id, type)` returns false.
  void fields(const std::function<bool(int, int)>& take, int depth) {
    std::int16_t id = 0;
    for (int head = next(); head % 16 != 0; head = next()) {
      id = static_cast<std::int16_t>(head >= 16 ? id + head / 16 : integer());
      if (head % 16 >= byte && !take(id, head % 16)) skip(head % 16, depth + 1);  // truth values are in the head
    }
  }

  void items(const std::function<void(int type)>& take) {
    const int head = next();
    for (auto left = head / 16 == 15 ? static_cast<std::uint32_t>(unsigned_integer()) : head / 16;
         left > 0 && !rest_.empty(); --left)
      take(head % 16);
  }

  void skip(int type, int depth) {
    constexpr int deepest = 100;  // Thrift itself gives up sooner
    if (depth > deepest) return drop(rest_.size());
    if (type == structure) return fields([](int, int) { return false; }, depth);
    if (type == list || type == set) return items([&](int item) { skip(item, depth + 1); });
    if (type == binary) return drop(static_cast<std::uint32_t>(unsigned_integer()));
    if (type <= byte || type == real || type >= uuid) return drop(type == real ? 8 : type == uuid ? 16 : 1);
    auto left = static_cast<std::uint32_t>(unsigned_integer());
    if (type != map || left == 0) return;
    for (const int types = next(); left > 0 && !rest_.empty(); --left) {
      skip(types / 16, depth + 1);
      skip(types % 16, depth + 1);
    }
  }

 private:
  int next() {
    const int value = rest_.empty() ? 0 : static_cast<unsigned char>(rest_.front());
    drop(1);
    return value;
  }

  void drop(std::size_t count) { rest_.remove_prefix(std::min(count, rest_.size())); }

  std::uint64_t unsigned_integer() {
    std::uint64_t value = 0;
    for (int shift = 0, part = 128; part >= 128 && shift < 64; shift += 7) {
      part = next();
      value |= static_cast<std::uint64_t>(part % 128) << shift;
    }
    return value;
  }

  std::string_view rest_;
};

}  // namespace

FooterOutline outline_footer(std::string_view footer) {
  constexpr int schema_id = 2;
  constexpr int row_groups_id = 4;
  constexpr int children_id = 5;
  ThriftReader reader(footer);
  FooterOutline outline;
  // The nodes are listed depth first. For each one that is open, how many children are still to come.
  std::vector<Index> open;
  const auto add_node = [&](int /*type*/) {
    std::int32_t children = 0;
    reader.fields(
        [&](int id, int type) {
          const bool is_count = id == children_id && type == ThriftReader::i32;
          if (is_count) children = static_cast<std::int32_t>(reader.integer());
          return is_count;
        },
        1);
    while (!open.empty() && open.back()-- <= 0) open.pop_back();
    outline.schema_depth = std::max(outline.schema_depth, std::ssize(open));
    open.push_back(children);
  };
  const auto add_row_group = [&](int type) {
    ++outline.row_groups;
    reader.skip(type, 1);
  };
  reader.fields(
      [&](int id, int type) {
        if (type != ThriftReader::list || (id != schema_id && id != row_groups_id)) return false;
        id == schema_id ? reader.items(add_node) : reader.items(add_row_group);
        return true;
      },
      0);
  return outline;
}

}  // namespace quinkit
