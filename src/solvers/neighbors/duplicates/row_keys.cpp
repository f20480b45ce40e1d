#include "solvers/neighbors/duplicates/row_keys.hpp"

namespace quinkit::neighbors {
namespace {

constexpr Index key_bytes = sizeof(BucketKey);

}  // namespace

RowKeys::RowKeys(const SharedRows& data, const Hashing& hashing, Kernel kernel)
    : data_(data),
      tables_(hashing.scheme.tables),
      hasher_(make_hasher(data, hashing, kernel)),
      store_(data.workspace().make_store()) {
  data.comm().together([&] {
    const std::vector<BucketKey> none(1 << 16, no_key);
    for (Index left = data.mine().size() * tables_; left > 0; left -= std::ssize(none))
      store_->append(std::span<const BucketKey>(none).first(std::min(left, std::ssize(none))));
  });
}

Range RowKeys::bytes_of(Range rows) const {
  return Range{rows.begin * tables_ * key_bytes, rows.end * tables_ * key_bytes};
}

void RowKeys::hash(const std::vector<Row>& which) {
  DeviceArray<Row> rows;
  DeviceArray<BucketKey> keys;
  const auto hash_block = [&](const Rows& block, const std::vector<Row>& places, Range some) {
    rows.assign(places);
    keys.resize(some.size() * tables_);
    hasher_->hash(block, KeyBlock{rows.data(), rows.size(), keys.data(), static_cast<int>(tables_), false});
    const std::vector<BucketKey> on_host = keys.to_vector();
    for (Index first = some.begin, end = first; first < some.end; first = end) {
      while (end < some.end && which[end] - which[first] == end - first) ++end;
      store_->write(bytes_of(Range{which[first], which[first] + end - first}),
                    &on_host[(first - some.begin) * tables_]);
    }
  };
  data_.comm().together([&] { data_.for_each_block(which, hash_block); });
}

void RowKeys::fill(const Array& keys) {
  data_.comm().together([&] {
    keys.for_each_piece([&](const Array& piece) {
      store_->write(bytes_of(Range{piece.rows().begin - data_.first(), piece.rows().end - data_.first()}),
                    piece.bytes());
    });
  });
}

void RowKeys::read(Row row, Range tables, BucketKey* into) const {
  const Index first = bytes_of(Range{row, row}).begin;
  store_->read(Range{first + tables.begin * key_bytes, first + tables.end * key_bytes}, into);
}

Array RowKeys::to_array() const {
  const Shape shape{data_.total(), tables_};
  return Array::in_parts(
      element_of<std::int32_t>, shape, data_.mine(), [store = store_, shape, first = data_.first()](Range rows) {
        Array keys = Array::distributed(element_of<std::int32_t>, shape, rows);
        store->read(Range{(rows.begin - first) * keys.row_bytes(), (rows.end - first) * keys.row_bytes()},
                    keys.bytes());
        return keys;
      });
}

}  // namespace quinkit::neighbors
