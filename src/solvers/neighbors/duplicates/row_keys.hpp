#pragma once

#include "solvers/neighbors/hashing/hasher.hpp"

namespace quinkit::neighbors {

/// For each of this rank's rows its key in each table, in the workspace's store.
class RowKeys {
 public:
  /// All are `no_key` at first. Collective.
  RowKeys(const SharedRows& data, const Hashing& hashing, Kernel kernel);

  Index tables() const { return tables_; }
  const Hasher& hasher() const { return *hasher_; }

  // These two are collective.
  void hash(const std::vector<Row>& which);
  /// From an array that has some of this rank's rows.
  void fill(const Array& keys);

  /// These take positions, and any thread may call them.
  std::vector<BucketKey> read(Range rows) const { return store_->load<BucketKey>(bytes_of(rows)); }
  void read(Row row, Range tables, BucketKey* into) const;
  /// It reads them as it is used.
  Array to_array() const;

 private:
  Range bytes_of(Range rows) const;

  const SharedRows& data_;
  Index tables_;
  std::unique_ptr<Hasher> hasher_;
  std::shared_ptr<ByteStore> store_;
};

}  // namespace quinkit::neighbors
