#include "io/source/sparse.hpp"

#include <cmath>
#include <filesystem>
#include <numeric>

#include "core/error.hpp"
#include "core/memory.hpp"
#include "core/text.hpp"
#include "core/threads.hpp"
#include "io/formats/compressed_matrix.hpp"
#include "io/formats/matrix_market.hpp"
#include "io/lines.hpp"
#include "io/source/cache.hpp"
#include "io/source/columnar_shards.hpp"
#include "io/source/readers.hpp"
#include "io/source/reading.hpp"
#include "io/source/sparse_readers.hpp"
#include "io/sparse/item_separator.hpp"
#include "io/sparse/items.hpp"
#include "io/sparse/json_lines.hpp"
#include "io/sparse/libsvm.hpp"
#include "io/sparse/matrix_rows.hpp"

namespace quinkit {
namespace {

/// Lines of libsvm or of sets.
RowBatch parse_features(const Source& source, std::string_view text, char separator, bool keeps_values, bool normalizes,
                        Index& lines_done) {
  const bool is_libsvm = source.format == "libsvm";
  RowBatch batch;
  ParsedRow row;
  batch.features.reserve(text.size() / 6);
  for (; !text.empty(); ++lines_done) {
    const std::string_view line = take_line(text);
    if (!is_libsvm) parse_items(line, separator, normalizes, row);
    if (!is_libsvm || parse_libsvm_line(line, row)) batch.add(row, keeps_values);
  }
  batch.finish();
  return batch;
}

/// For each file of sets, what separates its items. A file that shows only blanks may have one item a line, so it
/// follows the others, or the rows that it will be compared with, if their items have blanks in them.
std::vector<char> find_separators(const Communicator& comm, const Source& source, const LineFiles& lines,
                                  const TextMap& precedent, TextMap& reading) {
  const std::size_t files = source.paths.size();
  if (source.format != "sets") return std::vector(files, ' ');
  const auto count = [](Index, std::string_view text, Index&, int) {
    SeparatorCounts piece;
    piece.add(text);
    return piece;
  };
  std::vector<SeparatorCounts> counts(files);
  for (const auto& [file, piece] : lines.map_pieces<SeparatorCounts>(comm, count)) counts[file] += piece;
  SeparatorCounts::sum_over_ranks(comm, counts);
  std::optional<char> for_phrases = separator_named(value_in(precedent, "separator"));
  const std::optional<char> given = given_separator(source.settings);
  std::vector<std::optional<char>> own(files);
  for (std::size_t file = 0; file < files; ++file) {
    own[file] = given ? given : counts[file].separator(source.paths[file], reading.at("text_rules") == "1");
    if (own[file] && counts[file].has_phrases(*own[file])) for_phrases = own[file];
  }
  if (for_phrases) reading["separator"] = separator_name(*for_phrases);
  std::vector<char> separators(files);
  for (std::size_t file = 0; file < files; ++file) separators[file] = own[file].value_or(for_phrases.value_or(' '));
  return separators;
}

/// Also counts each file's rows, into the offset after it.
std::vector<RowBatch> parse_lines(const Communicator& comm, const Source& source, const SparseRequest& request,
                                  Sparse& sparse) {
  std::vector<Index>& offsets = sparse.offsets;
  const LineFiles lines(comm, source.paths, source.encoding);
  const std::vector<char> separators = find_separators(comm, source, lines, request.reading, sparse.reading);
  const bool normalizes = sparse.reading.at("text_rules") != "1";
  const auto parse = [&](Index file, std::string_view text, Index& lines_done, int) {
    return parse_features(source, text, separators[file], request.values, normalizes, lines_done);
  };
  std::vector<RowBatch> batches;
  for (auto& [file, batch] : lines.map_pieces<RowBatch>(comm, parse))
    offsets[file + 1] += std::ssize(batches.emplace_back(std::move(batch)).sizes);
  comm.sum(offsets);
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return batches;
}

void store_values(const std::vector<double>& values, const Source& source, const Array& array, Index first) {
  with_real(array.element(), [&](auto zero) {
    using T = decltype(zero);
    T* const into = array.data<T>() + first;
    std::transform(values.begin(), values.end(), into, [](double value) { return static_cast<T>(value); });
    if (std::any_of(into, into + values.size(), [](T value) { return std::isinf(value); }))
      refuse("{}: has a value too large for float32; set 'precision: float64'", source.label());
  });
}

/// Empties the batches as it goes.
void join_batches(const Communicator& comm, const Source& source, const SparseRequest& request,
                  std::vector<RowBatch>& batches, Sparse& sparse) {
  std::vector<Index> first_row{0};
  std::vector<Index> first_entry{0};
  bool is_wide = false;
  std::vector<std::string_view> keys;
  for (const RowBatch& batch : batches) {
    first_row.push_back(first_row.back() + std::ssize(batch.sizes));
    first_entry.push_back(first_entry.back() + batch.entries());
    is_wide = is_wide || !batch.features.empty();
    keys.insert(keys.end(), batch.keys.begin(), batch.keys.end());
  }
  is_wide = comm.any(is_wide);
  require_host_memory(comm, static_cast<double>(first_entry.back() * ((is_wide ? 8 : 4) + (request.values ? 8 : 0))),
                      source.label());
  sparse.sizes = Array::in_rank_order(comm, element_of<Index>, {first_row.back()});
  sparse.features = Array::in_rank_order(comm, is_wide ? element_of<Index> : element_of<int>, {first_entry.back()});
  if (request.values) {
    const Element precision = chosen_precision(source, {.precision = request.precision}, element_of<double>);
    sparse.values = Array::in_rank_order(comm, precision, {first_entry.back()});
  }
  if (sparse.reading.contains("key")) {
    sparse.keys = Array::of_row_texts(comm, std::ssize(keys), [&](Index row) { return keys[row]; });
    sparse.keys->column_names = {sparse.reading.at("key")};
  }
  const auto store = [&](Index number) {
    const RowBatch batch = std::move(batches[number]);
    const Index row = first_row[number];
    const Index entry = first_entry[number];
    std::ranges::copy(batch.sizes, sparse.sizes.data<Index>() + row);
    if (is_wide) {
      std::ranges::copy(batch.features, sparse.features.data<std::uint64_t>() + entry);
      std::ranges::copy(batch.narrow_features, sparse.features.data<std::uint64_t>() + entry);
    } else {
      std::ranges::copy(batch.narrow_features, sparse.features.data<std::uint32_t>() + entry);
    }
    if (sparse.values) store_values(batch.values, source, *sparse.values, entry);
  };
  comm.together([&] {
    constexpr Index wave = 64;
    for (Index first = 0; first < std::ssize(batches); first += wave) {
      for_each_block("quinkit::join_rows", std::min(wave, std::ssize(batches) - first), 1,
                     [&](Range block, int) { store(first + block.begin); });
      release_freed_memory();
    }
  });
}

SparseOutline outline_lines(const Communicator& comm, const Source& source) {
  std::vector<SparseOutline> outline;
  comm.on_root([&] {
    const std::string& path = source.paths.front();
    SparseOutline head;
    double times = 0;
    if (source.format == "mtx") {
      const MatrixMarketHeader header = read_real_matrix_header(path);
      head = {header.rows, header.entries * (header.symmetry == MatrixMarketHeader::Symmetry::general ? 1 : 2)};
      for (const std::string& each : source.paths)
        times += static_cast<double>(std::filesystem::file_size(each)) /
                 static_cast<double>(std::filesystem::file_size(path));
    } else {
      const SourceHead first(source);
      const std::string& text = first.text;
      times = first.times;
      const char separator = given_separator(source.settings).value_or(text.contains(',') ? ',' : ' ');
      Index lines = 0;
      try {
        const RowBatch batch = parse_features(source, text, separator, false, true, lines);
        head = {std::ssize(batch.sizes), batch.entries(), batch.features.empty() ? 4 : 8};
      } catch (const RowFault& fault) {
        refuse("{}, line {}: {}", first.path, lines + 1, fault.problem);
      }
    }
    const auto scaled = [&](Index count) { return static_cast<Index>(static_cast<double>(count) * times); };
    outline = {{scaled(head.rows), scaled(head.entries), head.bytes}};
  });
  return comm.gather_all(outline).front();
}

Content columnar_content(const Source& source, bool is_cosine, const TextMap& precedent) {
  const Settings& settings = source.settings;
  const std::shared_ptr<const ColumnarFile> file = open_columnar(source.paths.front(), source.get_partition(0));
  std::optional<Index> field = settings.has("field") ? require_field(source, "field", 0, *file, settings.text("field"))
                                                     : find_field(*file, value_in(precedent, "field"));
  const bool is_table = settings.has("columns") || settings.has("drop") || settings.has("categorical");
  const bool follows_table = !precedent.empty() && !precedent.contains("text_rules");
  if (!field && !is_table && !follows_table) {
    field = find_field(*file, "text");
    const auto list = std::ranges::find(file->fields, true, &ColumnarField::is_list);
    if (field && is_cosine && list != file->fields.end()) {
      settings.refuse_key("",
                          fmt::format("{} has documents in 'text' and lists of numbers in {}; name one as the 'field'",
                                      source.paths.front(), in_quotes(list->name)));
    }
  }
  const auto has_documents = [](const ColumnarField& each) {
    return each.kind == ColumnarField::Kind::text || (each.is_null_type && each.name == "text");
  };
  return field && has_documents(file->fields[*field]) ? Content::documents : Content::dense_rows;
}

Sparse read_afresh(const SourceContext& context, const Source& source, const SparseRequest& request) {
  const Communicator& comm = context.comm;
  Sparse sparse;
  sparse.reading["text_rules"] = text_rules_of(request, context.version);
  sparse.files = source.paths;
  sparse.offsets.resize(source.paths.size() + 1);
  sparse.sharded = source.sharded;
  std::vector<RowBatch> batches;
  if (source.may_have_documents()) {
    batches = read_documents(DocumentReader(context, source, request), request.values, sparse);
  } else if (source.format == "mtx") {
    batches = read_matrix_rows(comm, source.paths, request.values, sparse.offsets);
  } else {
    batches = (source.has_lines() ? parse_lines : read_compressed_rows)(comm, source, request, sparse);
  }
  if (sparse.offsets.back() == 0) refuse("{}: has no rows", source.label());
  join_batches(comm, source, request, batches, sparse);
  return sparse;
}

}  // namespace

Content content_of(const Communicator& comm, const Source& source, bool is_cosine, const TextMap& precedent) {
  if (source.is_only_sparse()) return source.may_have_documents() ? Content::documents : Content::features;
  if (source.kind != Source::Kind::files || source.is_text_table()) return Content::dense_rows;
  std::vector<Content> content;
  comm.on_root([&] {
    if (source.is_columnar()) {
      content = {columnar_content(source, is_cosine, precedent)};
    } else if (source.format == "jsonl") {
      content = {Content::documents};
      const std::string field = source.field(precedent);
      if (field.empty()) return;
      for_first_records(source, [&](const JsonLine& json, Index) {
        if (json.has_list(field)) content = {Content::dense_rows};
        return json.is_null(field);
      });
    } else {
      // Keys that prepare columns ask for a table.
      const Settings& settings = source.settings;
      const bool is_table =
          settings.has("columns") || settings.has("drop") || settings.differs("scale") || settings.differs("missing");
      content = {!is_table && open_compressed_matrix(source.paths.front(), source.format, source.dataset())
                     ? Content::features
                     : Content::dense_rows};
    }
  });
  return comm.gather_all(content).front();
}

Sparse read_sparse(const SourceContext& context, const Source& source, const SparseRequest& request) {
  const Shingling shingling = request.shingling.value_or(Shingling{});
  const std::string how = fmt::format(
      "{} {} {} {} {} {} {}", request.values, request.precision ? request.precision->name() : "", shingling.length,
      shingling.of_characters, shingling.lowercase, shingling.normalize, shingling.normalize_digits);
  return read_once<Sparse>(
      context, source.settings, how, [&] { return read_afresh(context, source, request); },
      [](Sparse& sparse) {
        if (sparse.values) sparse.values = sparse.values->copy();
      });
}

SparseOutline outline_sparse(const Communicator& comm, const Source& source, const SparseRequest& request) {
  source.refuse_table_keys("rows of features");
  SparseOutline outline = source.may_have_documents()
                              ? DocumentReader({comm}, source, request).outline(request.is_compared)
                          : source.has_lines() || source.format == "mtx" ? outline_lines(comm, source)
                                                                         : outline_compressed_rows(comm, source);
  outline.bytes += request.values ? 8 : 0;
  return outline;
}

}  // namespace quinkit
