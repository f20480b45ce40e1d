#pragma once

// The documents of a source, in pieces that the host's threads take in turn.

#include "core/shingles.hpp"
#include "io/lines.hpp"
#include "io/source/columnar_shards.hpp"
#include "io/source/sparse.hpp"
#include "io/sparse/json_lines.hpp"

namespace quinkit {

struct Document {
  std::string_view text;
  /// Empty unless the source has keys.
  std::string key;
  /// The value of the field that ranks documents, if one does.
  double priority = 0;
};

/// It may throw a RowFault.
using UseDocument = std::function<void(const Document&)>;
/// Calls `use` with each document of a piece.
using Documents = std::function<void(const UseDocument& use)>;
/// A piece's place orders it among the others.
using VisitPiece = std::function<void(FilePlace, const Documents&, int thread)>;

/// What can be read by itself: some of a shard, or some shards that are a document each.
struct SourcePart {
  Index shard = 0;
  /// Bytes of lines, rows of Parquet or Arrow, or shards from `shard` on.
  Range range;
  /// Its share of the file as that is stored, in whole hashed blocks.
  Range bytes;
  /// Whether threads can read it together.
  bool is_plain = true;
};

class DocumentReader {
 public:
  /// `priority` names a field, or is empty. Collective.
  DocumentReader(const SourceContext& context, const Source& source, const SparseRequest& request,
                 std::string priority = "");

  const Source& source() const { return source_; }
  /// As in Sparse.
  const TextMap& reading() const { return reading_; }
  const Shingling& shingling() const { return shingling_; }
  Shingler shingler() const { return Shingler(shingling_, std::stoll(reading_.at("text_rules"))); }

  /// This rank's even share. Collective.
  void read_share(const VisitPiece& visit) const;

  /// All of the source, in parts of about so many stored bytes. `stamps` are the shards'. Collective.
  std::vector<SourcePart> cut(Index bytes, const std::vector<FileStamp>& stamps) const;
  /// Some of those, in order. Not collective.
  void read(std::span<const SourcePart> parts, const VisitPiece& visit) const;

  /// From the start of the first file. Collective.
  SparseOutline outline(bool may_inherit_field) const;

  /// Each shard's first row, from each rank's count of rows in the shard before. Collective.
  std::vector<Index> offsets_from(std::vector<Index> counts) const;

 private:
  void settle_fields(const TextMap& precedent, const std::function<bool(const std::string&)>& has);
  void settle_json_fields(const TextMap& precedent);
  void settle_columns(const TextMap& precedent);
  std::vector<Index> columns_of(Index shard, const ColumnarFile& file) const;
  std::shared_ptr<const ColumnarFile> columnar_file(Index shard) const;
  void cut_shard(Index shard, Index size, Index bytes, std::vector<SourcePart>& parts) const;

  void parse_lines(std::string_view text, JsonLine& json, Index& lines_done, const UseDocument& use) const;
  void read_lines(const LineFiles& lines, const VisitPiece& visit) const;
  void read_columnar(std::span<const SourcePart> parts, const VisitPiece& visit) const;
  void read_batch(Index shard, const ColumnarFile& file, const ColumnarBatch& batch, const UseDocument& use) const;
  void read_files(Range shards, const VisitPiece& visit) const;

  const Communicator comm_;
  const Source source_;
  const std::string priority_;
  Shingling shingling_;
  TextMap reading_;
  std::optional<ColumnarShards> shards_;
};

/// What the config says of shingles, beside those of any rows that these will be compared with.
Shingling shingling_of(const Source& source, const SparseRequest& request);

/// Which rules split a text, as the entry "text_rules" of a reading names them.
std::string text_rules_of(const SparseRequest& request, Index version);

/// The first lines of a source's first file that has any.
struct SourceHead {
  explicit SourceHead(const Source& source);

  std::string path;
  std::string text;
  /// How many times as much the source seems to have.
  double times = 1;
};

}  // namespace quinkit
