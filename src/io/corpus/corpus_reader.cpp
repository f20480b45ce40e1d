#include "io/corpus/corpus_reader.hpp"

#include <deque>

#include "core/error.hpp"
#include "core/hash.hpp"
#include "core/threads.hpp"
#include "io/pending_file.hpp"
#include "io/scratch.hpp"

namespace quinkit {
namespace {

constexpr Index megabyte = 1 << 20;

/// About twice as many as so many stored bytes hold.
Index texts_in(Index bytes, Index most) { return std::clamp<Index>(bytes / 1024, 1000, most); }

}  // namespace

CorpusReader::CorpusReader(const SourceContext& context, std::unique_ptr<const DocumentReader> reader, Digest digest,
                           CorpusBudget budget, int first_rank)
    : comm_(context.comm),
      reader_(std::move(reader)),
      source_(reader_->source()),
      digest_(std::move(digest)),
      budget_(std::move(budget)),
      hashes_(context.hashes),
      stamps_(stamp_files(comm_, source_.paths)) {
  for (const FileStamp& stamp : stamps_) total_bytes_ += stamp.size;
  if (!budget_.spills()) {
    if (first_rank > 0) take_parts(total_bytes_ / 16 / comm_.size(), first_rank);
    read_into_memory(first_rank == 0);
    return;
  }
  // Not by the number of ranks, so that any can take up the files.
  take_parts(std::min(total_bytes_ / 64, 256 * megabyte), first_rank);
  TextMap settings = source_.settings.flatten(Key::Change::invalidates);
  settings.insert(reader_->reading().begin(), reader_->reading().end());
  const Shingling& shingling = reader_->shingling();
  settings["shingling"] = fmt::format("{} {} {} {} {}", shingling.length, shingling.of_characters, shingling.lowercase,
                                      shingling.normalize, source_.format);
  if (shingling.normalize_digits) settings["normalize_digits"] = "true";
  for (const auto& [key, value] : settings) digest_.recipe = hash_text(value, hash_text(key, digest_.recipe));
  defer_hashes();
  plan_steps();
}

void CorpusReader::take_parts(Index bytes, int first_rank) {
  const std::vector<SourcePart> all = reader_->cut(bytes, stamps_);
  Index total = 0;
  for (const SourcePart& part : all) total += part.bytes.size() + 1;
  Index before = 0;
  for (const SourcePart& part : all) {
    const Index rank = first_rank + share_of_row(total, comm_.size() - first_rank, before + part.bytes.size() / 2);
    if (rank == comm_.rank()) parts_.push_back({part});
    before += part.bytes.size() + 1;
  }
}

void CorpusReader::read_into_memory(bool reads_share) {
  std::shared_ptr<ByteStore> store = budget_.make_segment_store();
  SegmentWriter writer(store, *reader_, digest_, texts_in(total_bytes_ / comm_.size(), 4'000'000));
  const VisitPiece add = [&](FilePlace place, const Documents& documents, int) { writer.add(place, documents); };
  std::vector<SourcePart> parts(parts_.size());
  std::ranges::transform(parts_, parts.begin(), &Part::source);
  reads_share ? reader_->read_share(add) : comm_.together([&] { reader_->read(parts, add); });
  in_memory_ = {[store] { return store; }, writer.pieces()};
}

/// A file is hashed as its parts are read, if its stamp can tell later that it is still the same.
void CorpusReader::defer_hashes() {
  KnownHashes known = *hashes_;
  for (std::size_t shard = 0; shard < stamps_.size() && source_.format != "files"; ++shard) {
    if (stamps_[shard].vouches_for(stamps_[shard])) known.try_emplace(source_.paths[shard], deferred_hash);
  }
  const std::vector<std::uint64_t> hashes = hash_files(comm_, source_.paths, stamps_, known);
  for (std::size_t shard = 0; shard < stamps_.size(); ++shard) (*hashes_)[source_.paths[shard]] = hashes[shard];
}

std::string CorpusReader::path_of(const SourcePart& part) const {
  return fmt::format("{}/{}-{}", budget_.folder(), part.shard, part.range.begin);
}

SegmentOrigin CorpusReader::origin_of(const SourcePart& part) const {
  SegmentOrigin origin{hash_bytes(std::array{part.range, part.bytes}.data(), 2 * sizeof(Range), digest_.recipe),
                       stamps_[part.shard], hashes_->at(source_.paths[part.shard])};
  if (source_.format != "files") return origin;
  for (const std::string& path : std::span(source_.paths).subspan(part.shard, part.range.size()))
    origin.recipe = hash_text(source_.name_of(path), origin.recipe + hashes_->at(path));
  return origin;
}

std::optional<SegmentFile> CorpusReader::find_file(const SourcePart& part, KnownHashes& known) const {
  std::optional<SegmentFile> file = SegmentFile::find(path_of(part));
  const SegmentOrigin now = origin_of(part);
  if (!file || file->origin.recipe != now.recipe) return std::nullopt;
  const SegmentOrigin& then = file->origin;
  if (then.stamp.vouches_for(now.stamp)) return file;
  // A file that was too new to be vouched for was hashed whole.
  if (then.file_hash == deferred_hash) return std::nullopt;
  const std::string& path = source_.paths[part.shard];
  std::uint64_t& hash = known.try_emplace(path, now.file_hash).first->second;
  if (hash == deferred_hash) hash = hash_files(Communicator(), {path}, {now.stamp}).front();
  return hash == then.file_hash ? file : std::nullopt;
}

void CorpusReader::plan_steps() {
  comm_.together([&] {
    std::vector<std::string> paths;
    KnownHashes known;
    Index bytes = 0;
    for (Index number = 0; number < std::ssize(parts_); ++number) {
      Part& part = parts_[number];
      paths.push_back(path_of(part.source));
      part.file = find_file(part.source, known);
      if (part.file) {
        found_.push_back(number);
        continue;
      }
      // Enough to keep the threads busy, and no more, since a stop loses the step.
      if (waves_.empty() || std::ssize(waves_.back()) == thread_count() || bytes >= 16 * megabyte * thread_count()) {
        waves_.emplace_back();
        bytes = 0;
      }
      waves_.back().push_back(number);
      bytes += part.source.is_plain ? part.source.bytes.size() : 0;
    }
    remove_temporaries(paths);
  });
  steps_ = comm_.most(std::ssize(waves_));
  if (steps_ == 0) finish();
}

void CorpusReader::spill(const std::vector<Index>& numbers) {
  struct Output {
    Output(const CorpusReader& owner, const SourcePart& part)
        : pending(owner.path_of(part)),
          store(FileStore::create(pending.temporary())),
          writer(store, *owner.reader_, owner.digest_, texts_in(part.bytes.size(), 100'000)) {}

    PendingFile pending;
    std::shared_ptr<FileStore> store;
    SegmentWriter writer;
  };
  make_scratch_folder(budget_.folder());
  std::deque<Output> outputs;
  std::vector<SourcePart> parts;
  for (const Index number : numbers) outputs.emplace_back(*this, parts.emplace_back(parts_[number].source));
  reader_->read(parts, [&](FilePlace place, const Documents& documents, int) {
    const auto start_of = [](const SourcePart& part) { return FilePlace(part.shard, part.range.begin); };
    outputs[std::ranges::upper_bound(parts, place, {}, start_of) - parts.begin() - 1].writer.add(place, documents);
  });
  for (std::size_t at = 0; at < parts.size(); ++at) {
    SegmentFile file{origin_of(parts[at]), outputs[at].writer.pieces()};
    const Range bytes = source_.format == "files" ? Range() : parts[at].bytes;
    for_each_block("quinkit::hash_part", bytes.size(), 4 * hashed_block_bytes, [&](Range some, int) {
      std::atomic_ref(file.origin.part_hash) +=
          hash_blocks(source_.paths[parts[at].shard], {bytes.begin + some.begin, bytes.begin + some.end});
    });
    file.append_to(*outputs[at].store);
    outputs[at].store->flush();
    outputs[at].pending.commit_without_waiting();
    parts_[numbers[at]].file = std::move(file);
  }
}

void CorpusReader::step() {
  const Communicator::Interruptible interruptible(comm_);
  comm_.together([&] {
    if (done_ < std::ssize(waves_)) spill(waves_[done_]);
  });
  if (done_ + 1 == steps_) finish();
  ++done_;
}

void CorpusReader::finish() {
  std::vector<std::uint64_t> hashes(stamps_.size());
  comm_.together([&] {
    for (const Index number : found_) {
      if (!parts_[number].file.value().is_intact(path_of(parts_[number].source))) spill({number});
    }
    for (const Part& part : parts_) hashes[part.source.shard] += part.file.value().origin.part_hash;
  });
  comm_.sum(hashes);
  for (std::size_t shard = 0; shard < hashes.size() && source_.format != "files"; ++shard)
    (*hashes_)[source_.paths[shard]] = hashes[shard];
}

std::vector<Segment> CorpusReader::segments() const {
  if (in_memory_) return {*in_memory_};
  std::vector<Segment> segments;
  segments.reserve(parts_.size());
  for (const Part& part : parts_)
    segments.push_back(
        {[path = path_of(part.source)] { return std::make_shared<FileStore>(path); }, part.file.value().pieces});
  return segments;
}

std::vector<Index> CorpusReader::offsets() const {
  std::vector<Index> counts(stamps_.size() + 1);
  for (const Segment& segment : segments()) {
    for (const StoredPiece& piece : segment.pieces) counts[piece.place.first + 1] += piece.rows;
  }
  return reader_->offsets_from(counts);
}

}  // namespace quinkit
