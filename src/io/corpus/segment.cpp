#include "io/corpus/segment.hpp"

#include <cstring>
#include <filesystem>

#include "core/error.hpp"
#include "core/hash.hpp"
#include "core/threads.hpp"
#include "io/scratch.hpp"

namespace quinkit {
namespace {

constexpr Index word = sizeof(std::uint64_t);

/// The last bytes of a segment's file. The pieces stand before it.
struct Trailer {
  SegmentOrigin origin;
  Index pieces = 0;
  std::uint64_t checksum = 0;
};

std::uint64_t checksum_of(const SegmentFile& file) {
  constexpr std::uint64_t layout = 1;
  return hash_bytes(file.pieces.data(), file.pieces.size() * sizeof(StoredPiece),
                    hash_bytes(&file.origin, sizeof file.origin, layout));
}

}  // namespace

double priority_of(const Document& document, Digest::Priority priority) {
  if (priority == Digest::Priority::field) return document.priority;
  return static_cast<double>(std::ranges::count_if(document.text, [](char byte) { return (byte & 0xc0) != 0x80; }));
}

void PieceDraft::add_key(std::string_view key) {
  key = key.substr(0, key.find('\0'));
  longest_key = std::max(longest_key, std::ssize(key));
  keys.append(key).push_back('\0');
}

void PieceDraft::add_excerpt(std::string_view text) {
  constexpr std::size_t excerpt_bytes = 200;
  std::string excerpt = shortened(trim(text), excerpt_bytes);
  for (char& letter : excerpt) letter = static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
  excerpts.append(excerpt).push_back('\0');
}

StoredPiece PieceDraft::store_in(ByteStore& store, FilePlace place) {
  StoredPiece piece{.place = place, .rows = std::ssize(places), .longest_key = longest_key};
  const auto add_column = [this](Range& column, const auto& values) {
    const std::span<const std::byte> bytes = std::as_bytes(std::span(values));
    column = {word * std::ssize(words), word * std::ssize(words) + std::ssize(bytes)};
    words.resize(divide_up(column.end, word));
    std::ranges::copy(bytes, reinterpret_cast<std::byte*>(words.data()) + column.begin);
  };
  add_column(piece.priorities, priorities);
  add_column(piece.lengths, lengths);
  add_column(piece.keys, keys);
  add_column(piece.excerpts, excerpts);
  piece.bytes = store.reserve(word * (std::ssize(words) + piece.rows));
  for (const Index row : fresh) places[row].start += piece.bytes.begin / word;
  add_column(piece.places, places);
  for (Range* const column : {&piece.priorities, &piece.lengths, &piece.keys, &piece.excerpts, &piece.places})
    *column = {piece.bytes.begin + column->begin, piece.bytes.begin + column->end};
  piece.checksum = hash_bytes(words.data(), piece.bytes.size(), 0);
  store.write(piece.bytes, words.data());
  return piece;
}

SegmentWriter::SegmentWriter(std::shared_ptr<ByteStore> store, const DocumentReader& reader, const Digest& digest,
                             Index texts)
    : store_(std::move(store)), reader_(reader), digest_(digest), known_(power_of_two_above(texts)) {}

std::optional<SetPlace> SegmentWriter::place_of(const TextHash& hash) {
  const std::size_t slot = hash[0] & (known_.size() - 1);
  const std::lock_guard lock(known_locks_[slot % known_locks_.size()]);
  return known_[slot].hash == hash ? std::optional(known_[slot].place) : std::nullopt;
}

void SegmentWriter::remember(const KnownText& text) {
  const std::size_t slot = text.hash[0] & (known_.size() - 1);
  const std::lock_guard lock(known_locks_[slot % known_locks_.size()]);
  known_[slot] = text;
}

void SegmentWriter::add(FilePlace place, const Documents& documents) {
  Shingler shingler = reader_.shingler();
  const bool has_keys = reader_.reading().contains("key");
  PieceDraft draft;
  draft.words.reserve(1 << 18);
  std::vector<TextHash> hashes;
  std::vector<std::uint64_t> words;
  documents([&](const Document& document) {
    const TextHash hash = wide_hash(document.text);
    std::optional<SetPlace> known = place_of(hash);
    if (!known) {
      shingler.parse(document.text, words);
      digest_.reduce ? digest_.reduce(words) : make_set(words);
      if (std::ssize(words) > most_features)
        throw RowFault{fmt::format("has more than {} features; split it", most_features)};
      known = SetPlace::of(std::ssize(draft.words), std::ssize(words));
      draft.fresh.push_back(std::ssize(draft.places));
      draft.words.insert(draft.words.end(), words.begin(), words.end());
      hashes.push_back(hash);
    }
    draft.places.push_back(*known);
    draft.lengths.push_back(static_cast<std::int32_t>(document.text.size()));
    if (digest_.priority != Digest::Priority::none) draft.priorities.push_back(priority_of(document, digest_.priority));
    if (has_keys) draft.add_key(document.key);
    if (!digest_.reduce) draft.add_excerpt(document.text);
  });
  if (draft.places.empty()) return;
  const StoredPiece piece = draft.store_in(*store_, place);
  for (std::size_t at = 0; at < hashes.size(); ++at) remember({hashes[at], draft.places[draft.fresh[at]]});
  const std::lock_guard lock(pieces_lock_);
  pieces_.push_back(piece);
}

std::vector<StoredPiece> SegmentWriter::pieces() {
  std::ranges::sort(pieces_, {}, &StoredPiece::place);
  return pieces_;
}

void SegmentFile::append_to(ByteStore& store) const {
  store.append(pieces);
  store.append(std::array{Trailer{origin, std::ssize(pieces), checksum_of(*this)}});
}

std::optional<SegmentFile> SegmentFile::find(const std::string& path) {
  std::error_code absent;
  const auto size = static_cast<Index>(std::filesystem::file_size(path, absent));
  const Index end = size - Index{sizeof(Trailer)};
  if (absent || end < 0) return std::nullopt;
  const FileStore store(path);
  const Trailer trailer = store.load<Trailer>({end, size}).front();
  if (trailer.pieces < 0 || trailer.pieces > end / Index{sizeof(StoredPiece)}) return std::nullopt;
  SegmentFile file{trailer.origin, store.load<StoredPiece>({end - trailer.pieces * Index{sizeof(StoredPiece)}, end})};
  const auto is_there = [&](const StoredPiece& piece) { return piece.bytes.end <= end; };
  if (checksum_of(file) != trailer.checksum || !std::ranges::all_of(file.pieces, is_there)) return std::nullopt;
  return file;
}

bool SegmentFile::is_intact(const std::string& path) const {
  const FileStore store(path);
  std::atomic<bool> is_whole = true;
  for_each_block("quinkit::check_segment", std::ssize(pieces), 1, [&](Range block, int) {
    const StoredPiece& piece = pieces[block.begin];
    const Values<std::byte> bytes(piece.bytes.size());
    store.read(piece.bytes, bytes.data());
    if (hash_bytes(bytes.data(), bytes.size(), 0) != piece.checksum) is_whole = false;
  });
  return is_whole;
}

}  // namespace quinkit
