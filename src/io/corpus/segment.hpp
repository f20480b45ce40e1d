#pragma once

// What is kept of some documents, in one store. A segment that is a file outlasts a stop, and is checked before use.

#include <mutex>

#include "core/stored_sets.hpp"
#include "io/source/documents.hpp"

namespace quinkit {

/// Consecutive documents. Their words come first, and then each of these columns.
struct StoredPiece {
  FilePlace place;
  Index rows = 0;
  Range bytes;
  std::uint64_t checksum = 0;
  /// A SetPlace for each.
  Range places;
  /// Doubles; none if nothing ranks the documents.
  Range priorities;
  /// The bytes of each text, as 32-bit integers.
  Range lengths;
  /// Each text ends with a zero byte.
  Range keys;
  Range excerpts;
  Index longest_key = 0;
};

/// The same before it is stored.
struct PieceDraft {
  void add_key(std::string_view key);
  /// The start of a text, on one line.
  void add_excerpt(std::string_view text);
  StoredPiece store_in(ByteStore& store, FilePlace place);

  std::vector<std::uint64_t> words;
  std::vector<SetPlace> places;
  /// The rows whose places count from the first of `words`, until it is stored.
  std::vector<Index> fresh;
  std::vector<double> priorities;
  std::vector<std::int32_t> lengths;
  std::string keys;
  std::string excerpts;
  Index longest_key = 0;
};

struct Segment {
  OpenStore open;
  /// In order.
  std::vector<StoredPiece> pieces;
};

/// What is kept of each document.
struct Digest {
  enum class Priority { none, length, field };

  /// If set, it replaces a document's shingles, which may repeat, with other words. Otherwise they become a set.
  std::function<void(std::vector<std::uint64_t>&)> reduce;
  Priority priority = Priority::none;
  /// A hash of all that the above follow from.
  std::uint64_t recipe = 0;
};

/// A length is in characters.
double priority_of(const Document& document, Digest::Priority priority);

/// Takes pieces from any threads, in any order. A text that it has met lately is not shingled or stored again.
class SegmentWriter {
 public:
  /// It remembers about `texts` of them.
  SegmentWriter(std::shared_ptr<ByteStore> store, const DocumentReader& reader, const Digest& digest, Index texts);

  void add(FilePlace place, const Documents& documents);
  /// In order.
  std::vector<StoredPiece> pieces();

 private:
  using TextHash = std::array<std::uint64_t, 2>;
  struct KnownText {
    TextHash hash{};
    SetPlace place{};
  };

  std::optional<SetPlace> place_of(const TextHash& hash);
  void remember(const KnownText& text);

  std::shared_ptr<ByteStore> store_;
  const DocumentReader& reader_;
  const Digest& digest_;
  std::vector<KnownText> known_;
  /// Each guards every so many of them, so that threads seldom wait.
  std::array<std::mutex, 256> known_locks_;
  std::mutex pieces_lock_;
  std::vector<StoredPiece> pieces_;
};

/// What a segment's file says of where it came from.
struct SegmentOrigin {
  /// A hash of the settings and of the part that was read.
  std::uint64_t recipe = 0;
  FileStamp stamp;
  /// Of the whole input file, or `deferred_hash`.
  std::uint64_t file_hash = 0;
  /// What the part adds to that.
  std::uint64_t part_hash = 0;
};

struct SegmentFile {
  /// Ends a store with what `find` reads.
  void append_to(ByteStore& store) const;
  /// Nothing, unless the file is there and its end is whole.
  static std::optional<SegmentFile> find(const std::string& path);
  /// Reads all of it, on the host's threads.
  bool is_intact(const std::string& path) const;

  SegmentOrigin origin;
  std::vector<StoredPiece> pieces;
};

}  // namespace quinkit
