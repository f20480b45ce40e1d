#pragma once

// How a rank's memory is divided for work on a corpus.

#include "core/byte_store.hpp"
#include "io/source/sparse.hpp"

namespace quinkit {

/// What a corpus takes, over all ranks, by its outline.
struct CorpusNeeds {
  /// `rows` also counts those of an index. With `queries`, only each document's matches are kept.
  CorpusNeeds(const SparseOutline& documents, Index rows, const SparseOutline* queries);

  double segments = 0;
  /// The keys of the hash tables, and their entries.
  double tables = 0;
  /// What cannot be spilled.
  double resident = 0;
  /// What every rank holds whole.
  double shared = 0;
  /// The shingles of the documents, kept or not.
  double shingles = 0;

  /// For one rank that holds all its share.
  double memory(Index ranks) const;
};

class CorpusBudget {
 public:
  /// Collective.
  CorpusBudget(const Communicator& comm, const RunView& run, const std::string& stage, const CorpusNeeds& needs);

  /// Whether the segments are files.
  bool spills() const { return spills_; }
  const std::string& folder() const { return folder_; }
  /// For segments that are not. It overflows to the folder if the outline was far too low.
  std::shared_ptr<ByteStore> make_segment_store() const;
  Workspace workspace() const;
  /// Warns if so many documents take more than all. Collective.
  void check_resident(const Communicator& comm, Index my_rows) const;

 private:
  MakeStore stores_of(double bytes) const;

  std::string folder_;
  double memory_;
  double for_segments_ = 0;
  double for_tables_ = 0;
  bool spills_ = false;
};

}  // namespace quinkit
