#pragma once

#include "io/corpus/budget.hpp"
#include "io/corpus/corpus.hpp"

namespace quinkit {

/// Reads a source's documents into segments. If they fit in memory, it does so at once. Otherwise each part of the
/// source becomes a file in scratch, a few in each step, and a later run takes up the files that it finds there.
/// All members are collective.
class CorpusReader {
 public:
  /// The ranks before `first_rank` read nothing.
  CorpusReader(const SourceContext& context, std::unique_ptr<const DocumentReader> reader, Digest digest,
               CorpusBudget budget, int first_rank);

  bool has_work() const { return done_ < steps_; }
  Index steps_done() const { return done_; }
  Index steps() const { return steps_; }
  void step();

  const DocumentReader& reader() const { return *reader_; }
  /// After the last step, this rank's in order.
  std::vector<Segment> segments() const;
  /// Likewise, each shard's first row.
  std::vector<Index> offsets() const;

 private:
  struct Part {
    SourcePart source;
    std::optional<SegmentFile> file;
  };

  void take_parts(Index bytes, int first_rank);
  void read_into_memory(bool reads_share);
  void defer_hashes();
  void plan_steps();
  std::string path_of(const SourcePart& part) const;
  SegmentOrigin origin_of(const SourcePart& part) const;
  std::optional<SegmentFile> find_file(const SourcePart& part, KnownHashes& known) const;
  void spill(const std::vector<Index>& numbers);
  void finish();

  const Communicator comm_;
  std::unique_ptr<const DocumentReader> reader_;
  const Source& source_;
  Digest digest_;
  CorpusBudget budget_;
  KnownHashes* hashes_;
  std::vector<FileStamp> stamps_;
  Index total_bytes_ = 0;
  std::vector<Part> parts_;
  /// The parts that each step reads. The last step checks the others, so that a short run gets on all the same.
  std::vector<std::vector<Index>> waves_;
  std::vector<Index> found_;
  Index done_ = 0;
  Index steps_ = 0;
  std::optional<Segment> in_memory_;
};

}  // namespace quinkit
