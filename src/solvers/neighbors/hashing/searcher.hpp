#pragma once

#include "solvers/neighbors/blocks.hpp"
#include "solvers/neighbors/hashing/shortlist.hpp"

namespace quinkit::neighbors {

/// The index of one scheme. All members that do work are collective.
class Searcher {
 public:
  Searcher(const SharedRows& data, const Hashing& hashing, const SearchSpec& spec);

  /// Whether its hashes and tables also serve these.
  bool serves(Scheme scheme, Kernel kernel) const {
    scheme.rerank = scheme_.rerank;
    return scheme == scheme_ && kernel == spec_.kernel;
  }

  const Hasher& hasher() const { return *hasher_; }
  /// One for each table and each of this rank's rows.
  DeviceArray<BucketKey>& keys() { return keys_; }
  /// Sets the keys of some of this rank's rows.
  void hash(const std::vector<Row>& rows);
  /// Once all rows have their keys; does nothing a second time.
  void build_tables(const Pause& pause);

  Index table_bytes() const { return tables_ ? tables_->bytes() : 0; }

  /// Into how many blocks all ranks must cut their queries, of which this one has `count`.
  Index rounds_for(Index count, Index keep) const;
  /// The `keep` candidates that each query meets most often, with those counts. Valid until the next call.
  const Lists& shortlist(const QueryBlock& block, Index keep);

 private:
  Index most_members() const;

  const SharedRows& data_;
  Scheme scheme_;
  SearchSpec spec_;
  std::unique_ptr<Hasher> hasher_;
  DeviceArray<BucketKey> keys_;
  std::optional<Tables> tables_;
  Shortlister shortlister_;
  DeviceArray<Row> block_rows_;
  DeviceArray<BucketKey> block_keys_;
  Lists lists_;
};

}  // namespace quinkit::neighbors
