#include "io/source/documents.hpp"

#include <cmath>
#include <filesystem>
#include <numeric>

#include "core/error.hpp"
#include "core/threads.hpp"
#include "io/source/categories.hpp"
#include "io/take_turns.hpp"

namespace quinkit {
namespace {

using Kind = ColumnarField::Kind;

constexpr Index head_bytes = 1 << 18;

std::vector<Index> distinct(std::vector<Index> columns) {
  sort_without_repeats(columns);
  return columns;
}

}  // namespace

Shingling shingling_of(const Source& source, const SparseRequest& request) {
  const Settings& settings = source.settings;
  Shingling shingling = request.shingling.value_or(Shingling());
  if (settings.has("shingle")) shingling.length = settings.integer("shingle");
  if (settings.has("shingle_unit")) shingling.of_characters = settings.is("shingle_unit", "char");
  if (settings.has("lowercase")) shingling.lowercase = settings.truth("lowercase");
  if (settings.has("normalize")) shingling.normalize = settings.truth("normalize");
  if (settings.has("normalize_digits")) shingling.normalize_digits = settings.truth("normalize_digits");
  if (shingling.normalize_digits && !shingling.normalize && !request.is_compared)
    settings.refuse_key("normalize_digits", "got true, which requires 'normalize: true'");
  if (request.shingling && shingling != *request.shingling)
    settings.refuse_key("",
                        "must be shingled as the data is; remove 'shingle', 'shingle_unit', 'lowercase', 'normalize' "
                        "and 'normalize_digits' here");
  return shingling;
}

std::string text_rules_of(const SparseRequest& request, Index version) {
  const std::string rules = value_in(request.reading, "text_rules");
  return !rules.empty() ? rules : std::to_string(std::min<Index>(version, 3));
}

SourceHead::SourceHead(const Source& source) {
  const auto size_of = [](const std::string& file) { return static_cast<double>(std::filesystem::file_size(file)); };
  for (auto next = source.paths.begin(); text.empty() && next != source.paths.end(); ++next) {
    LineWindow window(path = *next, LineFiles::longest_line, source.encoding);
    text = window.lines_in({0, head_bytes});
    times = std::max(1.0, static_cast<double>(window.estimated_size()) / static_cast<double>(text.size() + 1));
  }
  double bytes = 0;
  for (const std::string& each : source.paths) bytes += size_of(each);
  times *= bytes / std::max(1.0, size_of(path));
}

DocumentReader::DocumentReader(const SourceContext& context, const Source& source, const SparseRequest& request,
                               std::string priority)
    : comm_(context.comm),
      source_(source),
      priority_(std::move(priority)),
      shingling_(shingling_of(source, request)),
      reading_{{"text_rules", text_rules_of(request, context.version)}} {
  if (source.format == "files") reading_["key"] = "path";
  if (source.format == "jsonl") comm_.together([&] { settle_json_fields(request.reading); });
  if (!source.is_columnar()) return;
  shards_.emplace(comm_, source_);
  settle_columns(request.reading);
}

/// What the config leaves open is as for the rows that these will be compared with, if the first file has such fields.
void DocumentReader::settle_fields(const TextMap& precedent, const std::function<bool(const std::string&)>& has) {
  reading_["field"] = "text";
  for (const std::string key : {"field", "key"}) {
    const std::string inherited = value_in(precedent, key) + (key == "key" ? value_in(precedent, "key_position") : "");
    if (!inherited.empty() && has(inherited)) reading_[key] = inherited;
    if (source_.settings.has(key)) reading_[key] = source_.settings.text(key);
  }
}

void DocumentReader::settle_json_fields(const TextMap& precedent) {
  const std::string& path = source_.paths.front();
  LineWindow window(path, LineFiles::longest_line, source_.encoding);
  try {
    check_json_start(window.start());
    std::string_view text = trim(window.lines_in({0, head_bytes}));
    std::optional<JsonLine> first;
    if (!precedent.empty() && !text.empty()) first.emplace().parse(take_line(text));
    settle_fields(precedent, [&](const std::string& name) { return first && first->has(name); });
  } catch (const RowFault& fault) {
    refuse("{}, line 1: {}", path, fault.problem);
  }
}

void DocumentReader::settle_columns(const TextMap& precedent) {
  const ColumnarFile& file = *columnar_file(shards_.value().first());
  settle_fields(precedent, [&](const std::string& name) { return find_field(file, name).has_value(); });
  if (const std::vector<ColumnName> key = source_.settings.columns("key"); !key.empty() && key.front().position) {
    const Index count = std::ssize(file.fields);
    const Index position = key.front().position.value_or(0);
    if (position >= -count && position < count) reading_["key"] = file.fields[(position + count) % count].name;
  }
}

std::shared_ptr<const ColumnarFile> DocumentReader::columnar_file(Index shard) const {
  const auto& opened = shards_.value().files();
  return opened.contains(shard) ? opened.at(shard) : open_columnar(source_.paths[shard], source_.get_partition(shard));
}

/// Those of the documents, their keys and their priorities; the first stands in for one that is not wanted.
std::vector<Index> DocumentReader::columns_of(Index shard, const ColumnarFile& file) const {
  const std::string& path = source_.paths[shard];
  const Index text = require_field(source_, "field", shard, file, reading_.at("field"));
  if (const ColumnarField& field = file.fields[text]; field.kind != Kind::text && !field.is_null_type)
    refuse("{}: {} holds {}, and not documents", path, in_quotes(field.name), field.type);
  const auto single = [&](const char* key, const std::string& name, const char* use) {
    const Index number = name.empty() ? text : require_field(source_, key, shard, file, name);
    if (const ColumnarField& field = file.fields[number]; field.kind == Kind::other || field.is_list)
      refuse("{}: {} holds {}, which cannot {} rows", path, in_quotes(field.name), field.type, use);
    return number;
  };
  return {text, single("key", value_in(reading_, "key"), "name"), single("", priority_, "rank")};
}

void DocumentReader::parse_lines(std::string_view text, JsonLine& json, Index& lines_done,
                                 const UseDocument& use) const {
  const bool is_json = source_.format == "jsonl";
  const std::string field = value_in(reading_, "field");
  const auto key = reading_.find("key");
  const bool needs_key = source_.settings.has("key");
  for (Document document; !text.empty(); ++lines_done) {
    const std::string_view line = take_line(text);
    if (!is_json) {
      document.text = line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0));
    } else if (trim(line).empty()) {
      continue;
    } else {
      json.parse(line);
      document.text = json.text(field);
      if (key != reading_.end()) document.key = needs_key || json.has(key->second) ? json.name(key->second) : "";
      if (!priority_.empty()) document.priority = json.number(priority_, "prefer");
    }
    use(document);
  }
}

void DocumentReader::read_lines(const LineFiles& lines, const VisitPiece& visit) const {
  std::vector<JsonLine> parsers(thread_count());
  lines.for_each_piece([&](FilePlace place, std::string_view text, Index& lines_done, int thread) {
    visit(place, [&](const UseDocument& use) { parse_lines(text, parsers[thread], lines_done, use); }, thread);
  });
}

void DocumentReader::read_batch(Index shard, const ColumnarFile& file, const ColumnarBatch& batch,
                                const UseDocument& use) const {
  const std::vector<Index> columns = columns_of(shard, file);
  const std::vector<Index> in_batch = distinct(columns);
  const auto values = [&](int which) -> const FieldValues& {
    return batch.fields[std::ranges::find(in_batch, columns[which]) - in_batch.begin()];
  };
  Document document;
  for (Index row = 0; row < batch.rows.size(); ++row) {
    const auto place = [&](int which) {
      return place_in(source_.paths[shard], batch.rows.begin + row, file.fields[columns[which]].name);
    };
    const auto spelled = [&](int which) {
      return ColumnarShards::name_in(file.fields[columns[which]], values(which), row);
    };
    int at_fault = 2;
    try {
      if (!priority_.empty()) document.priority = number_or_date(spelled(2), priority_);
      if (reading_.contains("key")) check_name(document.key = spelled(1), [&] { return place(1); });
      at_fault = 0;
      document.text = values(0).is_null(row) ? "" : values(0).texts[row];
      if (std::ssize(document.text) > LineFiles::longest_line)
        throw RowFault{fmt::format("the document has {} bytes; expected at most {} MiB", document.text.size(),
                                   LineFiles::longest_line >> 20)};
      use(document);
    } catch (const RowFault& fault) {
      refuse("{}: {}", place(at_fault), fault.problem);
    }
  }
}

void DocumentReader::read_columnar(std::span<const SourcePart> parts, const VisitPiece& visit) const {
  struct Run {
    Index shard;
    std::shared_ptr<const ColumnarFile> file;
    Range rows;
  };
  std::vector<Run> runs;
  for (const SourcePart& part : parts) {
    const auto file = !runs.empty() && runs.back().shard == part.shard ? runs.back().file : columnar_file(part.shard);
    for (std::size_t at = 0; at + 1 < file->starts.size(); ++at) {
      const Range rows = overlap(part.range, {file->starts[at], file->starts[at + 1]});
      if (rows.size() > 0) runs.push_back({part.shard, file, rows});
    }
  }
  take_turns("quinkit::read_documents", std::ssize(runs), [&](Index number) -> NextPiece {
    const Run& run = runs[number];
    return [&, next = run.file->read(run.rows, distinct(columns_of(run.shard, *run.file)))]() -> PieceWork {
      std::optional<ColumnarBatch> batch = next();
      if (!batch) return nullptr;
      return [&, own = std::move(*batch)](int thread) {
        visit(
            {run.shard, own.rows.begin}, [&](const UseDocument& use) { read_batch(run.shard, *run.file, own, use); },
            thread);
      };
    };
  });
}

void DocumentReader::read_files(Range shards, const VisitPiece& visit) const {
  for_each_block("quinkit::read_documents", shards.size(), 16, [&](Range some, int thread) {
    const auto each = [&](const UseDocument& use) {
      for (const std::string& path : std::span(source_.paths).subspan(shards.begin + some.begin, some.size())) {
        const std::string text = read_document(path, source_.encoding);
        const Document document{text, source_.name_of(path)};
        check_name(document.key, [&] { return "the name of " + path; });
        try {
          use(document);
        } catch (const RowFault& fault) {
          refuse("{}: {}", path, fault.problem);
        }
      }
    };
    visit({shards.begin + some.begin, 0}, each, thread);
  });
}

void DocumentReader::read_share(const VisitPiece& visit) const {
  if (source_.has_lines()) {
    const LineFiles lines(comm_, source_.paths, source_.encoding);
    return comm_.together([&] { read_lines(lines, visit); });
  }
  if (!shards_) return comm_.together([&] { read_files(comm_.my_share(std::ssize(source_.paths)), visit); });
  std::vector<SourcePart> parts;
  for (const auto& entry : shards_->files()) {
    const Index before = shards_->offsets()[entry.first];
    parts.push_back({entry.first, {shards_->mine().begin - before, shards_->mine().end - before}});
  }
  comm_.together([&] { read_columnar(parts, visit); });
}

void DocumentReader::read(std::span<const SourcePart> parts, const VisitPiece& visit) const {
  if (shards_) return read_columnar(parts, visit);
  LineFiles lines(source_.paths, source_.encoding);
  for (const SourcePart& part : parts) {
    if (source_.has_lines()) {
      lines.add(part.shard, part.range, part.is_plain);
    } else {
      read_files({part.shard, part.shard + part.range.size()}, visit);
    }
  }
  read_lines(lines, visit);
}

void DocumentReader::cut_shard(Index shard, Index size, Index bytes, std::vector<SourcePart>& parts) const {
  if (shards_) {
    const std::vector<Index> starts = columnar_file(shard)->starts;
    SourcePart part{shard};
    for (const Index start : starts) {
      const double share = static_cast<double>(start) / static_cast<double>(std::max<Index>(1, starts.back()));
      part.range.end = start;
      part.bytes.end = static_cast<Index>(share * static_cast<double>(size)) / hashed_block_bytes * hashed_block_bytes;
      if (part.bytes.size() < bytes || start == starts.back()) continue;
      parts.push_back(std::exchange(part, {shard, {start, start}, {part.bytes.end, part.bytes.end}}));
    }
    part.bytes.end = size;
    parts.push_back(part);
  } else if (!ByteFile(source_.paths[shard], {source_.encoding}).is_plain()) {
    parts.push_back({shard, {0, std::numeric_limits<Index>::max()}, {0, size}, false});
  } else {
    for (Index first = 0; first < size; first += bytes) {
      const Range some{first, std::min(size, first + bytes)};
      parts.push_back({shard, some, some});
    }
  }
}

std::vector<SourcePart> DocumentReader::cut(Index bytes, const std::vector<FileStamp>& stamps) const {
  bytes = round_up(std::max<Index>(bytes, 1), hashed_block_bytes);
  std::vector<SourcePart> parts;
  if (source_.format == "files") {
    constexpr Index opening = 1 << 14;  // a file costs about as much to open as so many bytes to read
    for (Index shard = 0; shard < std::ssize(stamps); ++shard) {
      if (parts.empty() || parts.back().bytes.end >= bytes) parts.push_back({shard});
      ++parts.back().range.end;
      parts.back().bytes.end += stamps[shard].size + opening;
    }
    return parts;
  }
  comm_.together([&] {
    const Range mine = comm_.my_share(std::ssize(stamps));
    for (Index shard = mine.begin; shard < mine.end; ++shard) cut_shard(shard, stamps[shard].size, bytes, parts);
  });
  return comm_.gather_all(parts);
}

std::vector<Index> DocumentReader::offsets_from(std::vector<Index> counts) const {
  comm_.sum(counts);
  if (source_.format == "files") std::fill(counts.begin() + 1, counts.end(), 1);
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  if (counts.back() == 0) refuse("{}: has no rows", source_.label());
  return counts;
}

SparseOutline DocumentReader::outline(bool may_inherit_field) const {
  std::vector<SparseOutline> outline;
  comm_.on_root([&] {
    Shingler splitter = shingler();
    std::vector<std::uint64_t> features;
    SparseOutline head;
    double bytes = 1;
    const UseDocument count = [&](const Document& document) {
      splitter.parse(document.text, features);
      make_set(features);
      head = {head.rows + 1, head.entries + std::ssize(features)};
      bytes += static_cast<double>(document.text.size());
    };
    double times = 0;
    if (shards_) {
      const std::shared_ptr<const ColumnarFile> file = columnar_file(shards_->first());
      const auto next = file->read({0, file->rows()}, distinct(columns_of(shards_->first(), *file)));
      for (std::optional<ColumnarBatch> batch; bytes < head_bytes && head.rows < head_bytes && (batch = next());)
        read_batch(shards_->first(), *file, *batch, count);
      times = static_cast<double>(shards_->offsets().back()) / static_cast<double>(head.rows);
    } else if (source_.has_lines()) {
      const SourceHead first(source_);
      Index lines = 0;
      try {
        JsonLine json;
        parse_lines(first.text, json, lines, count);
      } catch (const RowFault& fault) {
        // The index's own field may serve, which only its stage knows.
        if (!may_inherit_field || source_.format != "jsonl" || source_.settings.has("field"))
          refuse("{}, line {}: {}", first.path, lines + 1, fault.problem);
        head = {std::ranges::count(first.text, '\n'), std::ssize(first.text) / 6};
      }
      times = first.times;
    } else {
      head.rows = std::ssize(source_.paths);
      for (const std::string& path : source_.paths)
        head.entries += stamp_of(path).size / (shingling_.of_characters ? 1 : 6);
      times = 1;
    }
    const auto scaled = [&](Index number) { return std::lround(static_cast<double>(number) * times); };
    outline = {{scaled(head.rows), scaled(head.entries), 8}};
  });
  return comm_.gather_all(outline).front();
}

}  // namespace quinkit
