#include "tasks/lsh/stored_index.hpp"

#include <filesystem>
#include <numeric>
#include <set>

#include "core/error.hpp"
#include "io/scratch.hpp"
#include "io/source/reading.hpp"
#include "tasks/solver_task.hpp"

namespace quinkit::lsh {
namespace {

using neighbors::scheme_parts;
using neighbors::SchemePart;

/// An index keeps values only for cosine and euclidean.
Treatment metric_in(const StoredStage& index) {
  Treatment treatment{index.has("index/values")};
  if (treatment.has_values)
    index.with_array("index/values",
                     [&](const StoredArray& values) { treatment.is_euclidean = values.metric() == "euclidean"; });
  return treatment;
}

/// Whether `path` is the file that was indexed as `indexed_path`, possibly moved, and not a later batch of equal
/// content.
bool is_same_file(const std::filesystem::path& indexed_path, const std::filesystem::path& path) {
  return std::filesystem::exists(indexed_path) ? std::filesystem::equivalent(indexed_path, path)
                                               : indexed_path.filename() == path.filename();
}

}  // namespace

StageRecord find_index(const SourceContext& context, const Settings& settings) {
  StageRecord record = find_saved_stage(context, settings.map("index"));
  if (value_in(record.provenance.settings, "save_index") != "true")
    settings.refuse_key(
        "index", fmt::format("the stage {} saved no index; run it with 'save_index: true'", in_quotes(record.name)));
  context.comm.together([&] {
    const Treatment built = metric_in(StoredStage(record));
    const Treatment given = treatment_for(settings);
    if (settings.given("metric") && (given.has_values != built.has_values || given.is_euclidean != built.is_euclidean))
      settings.refuse_key("metric", "is not the one that the index was built for; remove this key");
  });
  return record;
}

StoredIndex::StoredIndex(const SourceContext& context, const Settings& settings)
    : comm_(context.comm), settings_(settings), record_(find_index(context, settings)) {
  comm_.together([&] { stage_ = std::make_shared<StoredStage>(record_); });
  stage_->verify(comm_);
  comm_.together([&] { read_description(); });
  if (settings.has("data")) compare_files(context);
}

void StoredIndex::read_description() {
  const StoredStage& stage = *stage_;
  treatment_ = metric_in(stage);
  const bool is_sparse = stage.has("index/sizes");
  stage.with_array(is_sparse ? "index/sizes" : "index/values", [&](const StoredArray& stored) {
    origin_ = {.files = {stage.file()}, .offsets = {0, stored.total_rows()}};
  });
  if (treatment_.has_values)
    stage.with_array("index/values", [&](const StoredArray& stored) { treatment_.precision = stored.element(); });
  if (is_sparse) treatment_.reading = load_reading(stage, "index/sizes", "data");
  if (stage.has("index/shingling")) {
    const std::vector<Index> numbers = stage.read("index/shingling").to_vector<Index>();
    treatment_.shingling =
        Shingling{numbers.at(0), numbers.at(1) != 0, numbers.at(2) != 0, numbers.size() > 3, numbers.size() > 4};
  }
  if (stage.has("index/columns")) {
    const Array columns = stage.read("index/columns");
    treatment_.encoding = Encoding::load(stage, "index/columns", "data", {columns.width(), columns.column_names});
  }
  if (stage.has("index/earlier_files")) hashes_ = stage.read("index/earlier_files").to_vector<Index>();
  for (const InputFile& input : record_.provenance.inputs) {
    if (input.key != "data") continue;
    hashes_.push_back(static_cast<Index>(input.hash));
    origin_.files = {input.path};
  }
  if (stage.has("source/files"))
    origin_ = {std::nullopt, stage.read("source/files").texts(), stage.read("source/offsets").to_vector<Index>(), true};
  if (stage.has("index/priorities"))
    stage.with_array("index/priorities", [&](const StoredArray& stored) { preferred_ = stored.metric(); });
  if (stage.has("keys"))
    stage.with_array("keys", [&](const StoredArray& stored) { key_heading_ = stored.column_names(); });
}

void StoredIndex::compare_files(const SourceContext& context) {
  const Source source(comm_, settings_.map("data"));
  if (source.kind != Source::Kind::files) {
    const auto of_data = [](TextMap all) {
      std::erase_if(all, [](const auto& entry) { return !entry.first.starts_with("data."); });
      return all;
    };
    is_extended_ = of_data(settings_.flatten(Key::Change::invalidates)) != of_data(record_.provenance.settings);
    return;
  }
  KnownHashes own;
  KnownHashes& known = context.hashes != nullptr ? *context.hashes : own;
  const std::vector<FileStamp> stamps = stamp_files(comm_, source.paths);
  const std::vector<std::uint64_t> hashes = hash_files(comm_, source.paths, stamps, known);
  std::vector<InputFile> last_batch = record_.provenance.inputs;
  std::erase_if(last_batch, [](const InputFile& input) { return input.key != "data"; });
  is_extended_ =
      comm_.any(!std::ranges::equal(last_batch, hashes, {}, &InputFile::hash) ||
                (comm_.is_root() && !std::ranges::equal(last_batch, source.paths, is_same_file, &InputFile::path)));
  // A document that is a file may well be a copy of an earlier one.
  const std::set<Index> indexed(hashes_.begin(), source.format == "files" ? hashes_.begin() : hashes_.end());
  for (std::size_t at = 0; at < hashes.size(); ++at) {
    known[source.paths[at]] = hashes[at];
    if (is_extended_ && stamps[at].size > 0 && indexed.contains(static_cast<Index>(hashes[at])))
      settings_.refuse_key(
          "data",
          fmt::format("{} is in the index already, or is a byte-identical copy of a file that is; name only new files",
                      source.paths[at]));
  }
}

Array StoredIndex::part_of(const std::string& name, Range rows) const {
  return StoredState(*stage_, "").read_part(name, rows);
}

Collection StoredIndex::load() const {
  Collection collection{origin_, treatment_};
  const auto read = [&](const std::string& name, std::optional<Range> rows) -> std::optional<Array> {
    return stage_->has(name) ? std::optional(stage_->read_rows(comm_, name, rows)) : std::nullopt;
  };
  collection.sizes = read("index/sizes", std::nullopt);
  std::optional<Range> entries;
  if (collection.sizes) {
    const std::span<Index> sizes = collection.sizes->values<Index>();
    const Index count = std::accumulate(sizes.begin(), sizes.end(), Index{0});
    const Index first = comm_.total_before(count);
    entries = Range{first, first + count};
  }
  collection.features = read("index/features", entries);
  collection.values = read("index/values", entries);
  collection.origin.keys = read("keys", std::nullopt);
  return collection;
}

std::vector<double> StoredIndex::priorities(const Preference& preference, Range rows) const {
  if (preference.rule != preferred_)
    settings_.refuse_key("prefer",
                         "is not the one that the index was saved with, and its rows are gone; remove this key, or "
                         "save the index again with it");
  return part_of("index/priorities", rows).to_vector<double>();
}

Corpus::Input StoredIndex::open_corpus(int ranks, const Preference& preference,
                                       const std::shared_ptr<ByteStore>& store) const {
  constexpr Index piece_rows = 1 << 12;
  const Range mine = comm_.rank() < ranks ? share(rows(), ranks, comm_.rank()) : Range();
  Index entries = 0;
  std::optional<Index> offset;
  comm_.together([&] {
    stage_->with_array("index/sizes", [&](const StoredArray& stored) {
      stored.stream(mine, [&](const Array& sizes) {
        entries = std::accumulate(sizes.data<Index>(), sizes.data<Index>() + sizes.rows().size(), entries);
      });
    });
    stage_->with_array("index/features", [&](const StoredArray& stored) { offset = stored.file_offset(); });
  });
  Index entry = comm_.total_before(entries);
  Corpus::Input input{{[store] { return store; }}};
  if (offset) input.words = [file = stage_->file(), base = *offset] { return std::make_shared<FileStore>(file, base); };
  comm_.together([&] {
    for (Index first = mine.begin; first < mine.end; first += piece_rows) {
      const Range some = overlap(mine, {first, first + piece_rows});
      const Index first_entry = entry;
      PieceDraft draft;
      for (const Index size : part_of("index/sizes", some).to_vector<Index>()) {
        if (!offset) draft.fresh.push_back(std::ssize(draft.places));
        draft.places.push_back(SetPlace::of(offset ? entry : entry - first_entry, size));
        entry += size;
      }
      if (!offset) draft.words = part_of("index/features", {first_entry, entry}).to_vector<std::uint64_t>();
      if (preference.reads_rows()) draft.priorities = priorities(preference, some);
      if (has_lengths()) draft.lengths = part_of("index/lengths", some).to_vector<std::int32_t>();
      for (const std::string& key : key_heading_ ? part_of("keys", some).texts() : std::vector<std::string>())
        draft.add_key(key);
      input.segment.pieces.push_back(draft.store_in(*store, {}));
    }
  });
  return input;
}

bool StoredIndex::is_same_search() const {
  const auto is_same = [&](const std::string& key) {
    return !settings_.has(key) || settings_.text(key) == value_in(record_.provenance.settings, key);
  };
  const auto is_used = [&](const SchemePart& part) {
    return !settings_.has(part.range.name) ||
           settings_.integer(part.range.name) == *stage_->read(result_name(part)).data<Index>();
  };
  const bool lacks_pairs = settings_.truth("pairs") && value_in(record_.provenance.settings, "pairs") == "false";
  return !lacks_pairs && is_same("threshold") && is_same("recall") && is_same("partitions") &&
         std::ranges::all_of(scheme_parts, is_used);
}

std::optional<neighbors::SavedKeys> StoredIndex::keys() const {
  const StoredStage& stage = *stage_;
  std::optional<neighbors::SavedKeys> saved;
  comm_.together([&] {
    // There are none after an exact search, whose rows serve as any data would.
    if (!stage.has("index/bucket_keys") || (settings_.has("threshold") && !(is_extended_ && is_same_search()))) return;
    const std::vector<Index> numbers = stage.read("index/hashing").to_vector<Index>();
    neighbors::Hashing hashing{
        {}, static_cast<std::uint64_t>(numbers.at(0)), numbers.at(1) != 0, stage.has("recall"), rows()};
    for (const SchemePart& part : scheme_parts)
      hashing.scheme.*part.in_scheme = *stage.read(result_name(part)).data<Index>();
    if (stage.has("index/centres")) hashing.centres = stage.read("index/centres").to_vector<std::int32_t>();
    saved = {hashing, in_parts("index/bucket_keys", {rows(), hashing.scheme.tables}),
             settings_.has("threshold") ? results() : nullptr};
  });
  return saved;
}

neighbors::SavedCells StoredIndex::cells() const {
  neighbors::SavedCells saved;
  comm_.together([&] {
    if (stage_->has("index/centroids"))
      saved = {stage_->read("index/centroids").to_vector<double>(), in_parts("index/partitions", {rows()})};
    if (settings_.has("threshold") && is_extended_ && is_same_search() && stage_->has("keeper"))
      saved.duplicates = results();
  });
  return saved;
}

std::shared_ptr<const SavedState> StoredIndex::results() const {
  return {new StoredState(*stage_, ""), [owner = stage_](const SavedState* state) { delete state; }};
}

Array StoredIndex::in_parts(const std::string& name, const Shape& shape) const {
  return Array::in_parts(element_of<std::int32_t>, shape, {0, rows()},
                         [state = results(), name](Range some) { return state->read_part(name, some); });
}

std::map<Index, std::string> StoredIndex::excerpts() const {
  std::map<Index, std::string> excerpts;
  comm_.together([&] {
    if (!stage_->has("largest/excerpts")) return;
    const Array keepers = stage_->read("largest/keepers");
    const Array texts = stage_->read("largest/excerpts");
    for (Index at = 0; at < keepers.total_rows(); ++at) excerpts[keepers.data<Index>()[at]] = texts.text(at);
  });
  return excerpts;
}

void store_index(const neighbors::SavedIndex& index, const Treatment& treatment, Arrays& results) {
  if (index.sizes) (results["index/sizes"] = *index.sizes).reading = treatment.reading;
  if (index.features) results["index/features"] = *index.features;
  if (index.values) (results["index/values"] = *index.values).metric = treatment.is_euclidean ? "euclidean" : "";
  if (index.values && index.cells) {
    const Index columns = index.values->width();
    results["index/centroids"] =
        Array::of(index.cells->centroids, {std::ssize(index.cells->centroids) / columns, columns});
    results["index/partitions"] = index.cells->homes;
  }
  if (const std::optional<Shingling>& shingling = treatment.shingling) {
    std::vector<Index> numbers{shingling->length, shingling->of_characters, shingling->lowercase};
    if (shingling->normalize) numbers.push_back(1);
    if (shingling->normalize_digits) numbers.push_back(1);
    results["index/shingling"] = Array::of(numbers);
  }
  if (const std::optional<Encoding>& encoding = treatment.encoding) {
    const Columns columns = encoding->encoded_columns();
    results["index/columns"] =
        Array::whole(element_of<std::int8_t>, {0, columns.count});  // only its shape and names tell
    results["index/columns"].column_names = columns.names;
    encoding->save(results, "index/columns");
  }
  if (!index.keys) return;
  const neighbors::Hashing& hashing = index.keys->hashing;
  results["index/bucket_keys"] = index.keys->keys;
  results["index/hashing"] = Array::of(std::vector<Index>{static_cast<Index>(hashing.seed), hashing.centred});
  if (!hashing.centres.empty()) results["index/centres"] = Array::of(hashing.centres);
}

}  // namespace quinkit::lsh
