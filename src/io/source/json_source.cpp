// Dense rows from a field of JSON Lines that holds lists of numbers.

#include <numeric>

#include "core/error.hpp"
#include "core/exchange.hpp"
#include "core/memory.hpp"
#include "core/threads.hpp"
#include "io/lines.hpp"
#include "io/source/readers.hpp"
#include "io/source/row_sink.hpp"
#include "io/sparse/json_lines.hpp"

namespace quinkit {
namespace {

/// What the first list tells.
struct Opening {
  Index width = 0;
  Index estimated_rows = 0;
  bool has_key = false;
};

/// Collective.
Opening read_opening(const Communicator& comm, const Source& source, const std::string& field, const std::string& key) {
  std::vector<Opening> opening;
  comm.on_root([&] {
    for_first_records(source, [&](const JsonLine& json, Index estimated_rows) {
      std::vector<double> numbers;
      if (!json.add_numbers(field, numbers)) return true;
      if (numbers.empty()) throw RowFault{fmt::format("the list {} is empty", in_quotes(field))};
      opening = {{std::ssize(numbers), estimated_rows, json.has(key)}};
      return false;
    });
    if (opening.empty()) refuse("{}: has no rows with a list in {}", source.label(), in_quotes(field));
    check_width(source.label(), opening.front().width);
  });
  return comm.gather_all(opening).front();
}

struct JsonChunk {
  std::vector<double> numbers;
  std::vector<std::string> keys;
  /// How many numbers it has, and where they lie if they are spilled.
  Index count = 0;
  Range spilled;
};

/// From shares by bytes to even ones, which sources need to be joined by position. Collective.
void even_out(const Communicator& comm, const Source& source, Array& values, std::vector<std::string>& keys) {
  if (comm.size() == 1) return;
  std::vector<Index> counts(comm.size());
  std::vector<std::string> outgoing(comm.size());
  for (int rank = 0; rank < comm.size(); ++rank) {
    const Range rows = overlap(values.rows(), share(values.total_rows(), comm.size(), rank));
    counts[rank] = rows.size();
    for (Index row = rows.begin; !keys.empty() && row < rows.end; ++row)
      outgoing[rank].append(keys[row - values.rows().begin].c_str()).push_back('\0');
  }
  const Array even = allocate_rows(comm, source, values.element(), values.shape(), comm.my_share(values.total_rows()));
  Exchange(comm, counts).send(values.bytes(), even.bytes(), values.row_bytes());
  values = even;
  keys.clear();
  for (const std::string& letters : comm.exchange(outgoing, 1)) {
    for (const char* next = letters.data(); next < letters.data() + letters.size();)
      next += keys.emplace_back(next).size() + 1;
  }
}

Columns choose_columns(const Source& source, const DenseRequest& request, Index width, std::vector<Index>& positions) {
  // The key is a field beside the list, and none of its columns.
  const Selection selection = select_columns(source.settings.without("key"), source.label(), {width},
                                             columns_of_model(request), request.narrowing);
  positions = selection.positions;
  return selection.chosen;
}

std::string field_of(const Source& source, const DenseRequest& request) {
  std::string field = source.field(request.trained != nullptr ? request.trained->reading : TextMap());
  if (field.empty())
    source.settings.refuse_key(
        "", "is JSON Lines, so name the 'field' that holds lists of numbers; documents are for kmeans and lsh");
  return field;
}

}  // namespace

void for_first_records(const Source& source, const std::function<bool(const JsonLine&, Index)>& visit) {
  double bytes = 0;
  for (const std::string& path : source.paths) bytes += static_cast<double>(std::filesystem::file_size(path));
  JsonLine json;
  for (const std::string& path : source.paths) {
    LineWindow window(path, LineFiles::longest_line, source.encoding);
    Index line = 1;
    try {
      check_json_start(window.start());
      for (Index at = 0; !window.ends_before(at); at += 1 << 18) {
        std::string_view text = window.lines_in({at, at + (1 << 18)});
        const double all = static_cast<double>(window.estimated_size()) * bytes /
                           static_cast<double>(std::filesystem::file_size(path) + 1);
        const auto rows = static_cast<Index>(all * static_cast<double>(std::ranges::count(text, '\n')) /
                                             static_cast<double>(text.size() + 1));
        for (; !text.empty(); ++line) {
          const std::string_view record = take_line(text);
          if (trim(record).empty()) continue;
          json.parse(record);
          if (!visit(json, rows + 1)) return;
        }
      }
    } catch (const RowFault& fault) {
      refuse("{}, line {}: {}", path, line, fault.problem);
    }
  }
}

ArrayOutline outline_json_source(const Communicator& comm, const Source& source, const DenseRequest& request) {
  source.refuse_document_keys();
  const Element precision = chosen_precision(source, {}, element_of<double>);
  if (request.trained != nullptr && !source.settings.has("field"))
    return {{1, 1}, precision, false, {}, true, "", true};
  const Opening opening = read_opening(comm, source, field_of(source, request), "");
  std::vector<Index> positions;
  const Columns columns = choose_columns(source, {.narrowing = request.narrowing}, opening.width, positions);
  return {{opening.estimated_rows, columns.count}, precision, false, columns};
}

Dense read_json_source(const Communicator& comm, const Source& source, const DenseRequest& request) {
  const std::string field = field_of(source, request);
  const bool is_keyed = source.settings.has("key");
  const std::string key = is_keyed                     ? source.settings.text("key")
                          : request.trained != nullptr ? value_in(request.trained->reading, "key")
                                                       : "";
  const Opening opening = read_opening(comm, source, field, key);
  const bool has_key = is_keyed || (!key.empty() && opening.has_key);
  const bool fills = fills_missing(source, request);
  std::vector<Index> positions;
  Dense dense{.encoding = {.columns = choose_columns(source, request, opening.width, positions),
                           .reading = {{"field", field}}}};
  if (has_key) dense.encoding.reading["key"] = key;

  const Index width = std::ssize(positions);
  const Element precision = chosen_precision(source, request, element_of<double>);
  const auto holding_of = [&](Element element, Index rows, Range mine) {
    return Holding(comm, source, request, element, Stored::wide, {rows, width}, mine);
  };
  // The pieces wait until the rows before them are counted, so for a while the rows are there twice.
  const Index twice = 2 * opening.estimated_rows;
  std::shared_ptr<FileStore> waiting;
  if (!holding_of(element_of<double>, twice, comm.my_share(twice)).fit.on_host)
    comm.together([&] { waiting = FileStore::create_in(request.streaming->scratch); });

  std::vector<JsonLine> parsers(thread_count());
  auto pieces = LineFiles(comm, source.paths, source.encoding)
                    .map_pieces<JsonChunk>(comm, [&](Index, std::string_view text, Index& lines_done, int thread) {
                      JsonChunk piece;
                      std::vector<double> row;
                      for (JsonLine& json = parsers[thread]; !text.empty(); ++lines_done) {
                        const std::string_view line = take_line(text);
                        if (trim(line).empty()) continue;
                        json.parse(line);
                        row.clear();
                        if (!json.add_numbers(field, row)) row.assign(opening.width, NAN);
                        if (std::ssize(row) != opening.width) {
                          throw RowFault{fmt::format(
                              "the field {} has {}, but the first row has {}; all lists must be of one length",
                              in_quotes(field), counted(std::ssize(row), "number"), opening.width)};
                        }
                        for (const Index position : positions) {
                          if (std::isnan(piece.numbers.emplace_back(row[position])) && !fills)
                            throw RowFault{fmt::format("the field {} has null or NaN at {}; {}", in_quotes(field),
                                                       position, get_missing_value_advice(request))};
                        }
                        if (has_key) piece.keys.push_back(json.name(key));
                      }
                      piece.count = std::ssize(piece.numbers);
                      if (waiting) piece.spilled = waiting->append(std::exchange(piece.numbers, {}));
                      piece.numbers.shrink_to_fit();
                      return piece;
                    });

  dense.files = source.paths;
  dense.offsets.resize(source.paths.size() + 1);
  for (const auto& [file, piece] : pieces) dense.offsets[file + 1] += piece.count / width;
  const Index my_rows = std::accumulate(dense.offsets.begin(), dense.offsets.end(), Index{0});
  comm.sum(dense.offsets);
  std::partial_sum(dense.offsets.begin(), dense.offsets.end(), dense.offsets.begin());
  const Index first = comm.total_before(my_rows);
  std::vector<std::string> keys;
  {
    RowSink sink(comm, source, request, holding_of(precision, dense.offsets.back(), {first, first + my_rows}));
    comm.together([&] {
      Range rows;
      for (auto& entry : pieces) {
        JsonChunk piece = std::move(entry.second);
        if (waiting) piece.numbers = waiting->load<double>(piece.spilled);
        rows = {rows.end, rows.end + piece.count / width};
        with_real(precision, [&](auto zero) {
          std::ranges::transform(piece.numbers, sink.place_of<decltype(zero)>(rows, 0),
                                 [](double number) { return static_cast<decltype(zero)>(number); });
        });
        std::ranges::move(piece.keys, std::back_inserter(keys));
      }
    });
    sink.finish(dense);
  }
  release_freed_memory();
  if (request.streaming == nullptr) even_out(comm, source, dense.values, keys);
  if (has_key) dense.keys = as_keys(comm, keys, key);
  return dense;
}

}  // namespace quinkit
