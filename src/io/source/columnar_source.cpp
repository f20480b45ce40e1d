// Dense rows and labels from Parquet and Arrow files.

#include <atomic>
#include <numeric>

#include "core/error.hpp"
#include "core/unicode.hpp"
#include "io/source/categories.hpp"
#include "io/source/columnar_shards.hpp"
#include "io/source/readers.hpp"
#include "io/source/reading.hpp"
#include "io/source/row_sink.hpp"

namespace quinkit {
namespace {

using Kind = ColumnarField::Kind;
using Piece = ColumnarShards::Piece;

/// A file as a table, in which a list of numbers is that many columns.
struct Table {
  Table(const Source& source, Index shard, const ColumnarFile& file, const TextMap& precedent) {
    columns.has_parts = true;
    std::optional<Index> only;
    if (const std::string field = source.field(precedent);
        !field.empty() && (source.settings.has("field") || find_field(file, field))) {
      only = require_field(source, "field", shard, file, field);
      if (file.fields[*only].kind != Kind::number) {
        source.settings.refuse_key(
            "field", fmt::format("{} holds {} in {}, and here numbers are needed; documents are for kmeans and lsh",
                                 in_quotes(field), file.fields[*only].type, source.paths[shard]));
      }
    }
    for (Index number = 0; number < std::ssize(file.fields); ++number) {
      const ColumnarField& field = file.fields[number];
      check_width(source.paths[shard], columns.count + field.width);
      for (Index item = 0; item < field.width; ++item) {
        if (only ? number != *only : field.is_index) columns.index.push_back(columns.count);
        columns.names.push_back(field.is_list ? fmt::format("{}[{}]", field.name, item) : field.name);
        cells.emplace_back(number, item);
        ++columns.count;
      }
    }
  }

  Columns columns;
  /// For each column, its field and its position in that.
  std::vector<std::pair<Index, Index>> cells;
};

/// What is taken from one field of a file.
struct Use {
  Index field = 0;
  /// Positions in the field, each with the chosen column that it is.
  std::vector<std::pair<Index, Index>> items;
  bool is_key = false;
};

class ColumnarReader {
 public:
  /// With `as_text`, the chosen columns may hold anything that has a name. Collective.
  ColumnarReader(const Communicator& comm, const Source& source, const DenseRequest& request, bool as_text)
      : comm_(comm), source_(source), request_(request), shards_(comm, source) {
    source.refuse_document_keys();
    const bool knows_model = request.knows_model();
    comm.together([&] {
      std::optional<RequiredColumns> required = knows_model ? table_columns_of_model(request) : std::nullopt;
      for (const auto& [shard, file] : shards_.files()) {
        const Table table(source, shard, *file, knows_model ? request.trained->reading : TextMap());
        Selection selection =
            select_columns(source.settings, source.paths[shard], table.columns, required, request.narrowing);
        if (shard == shards_.first()) {
          settle_first(table, selection, knows_model);
          required = {first_.chosen, source.paths[shard],
                      first_.key ? std::optional(ColumnName{key_name_}) : std::nullopt};
        }
        // An outline has only the word that there is a model, whose columns may be few of these.
        if (request.trained == nullptr || knows_model) add_uses(shard, table, selection, as_text);
      }
    });
    is_wide_ = comm.any(is_wide_ || widths_.empty());
  }

  ArrayOutline outline() const {
    const bool is_known = request_.trained == nullptr && !has_categories();
    ArrayOutline outline{{shards_.offsets().back(), first_.chosen.count}, precision({}), is_known};
    if (is_known) outline.columns = first_.chosen;
    outline.label = source_.label();
    outline.stored = stored();
    outline.may_be_wider = has_categories();
    return outline;
  }

  Dense read() {
    Dense dense{
        .encoding = {first_.chosen, request_.trained != nullptr ? request_.trained->categories : find_categories()}};
    dense.files = source_.paths;
    dense.offsets = shards_.offsets();
    if (first_.key) dense.encoding.reading["key"] = key_name_;
    for (const std::vector<std::string>& some : dense.encoding.categories) categories_.emplace_back(some);
    for (Index column = 0; column < first_.chosen.count; ++column)
      places_.push_back(places_.back() + (first_.categorical[column] ? categories_[column].size() : 1));
    check_width(source_.label(), places_.back());
    const Holding holding(comm_, source_, request_, precision(request_), stored(),
                          {dense.offsets.back(), places_.back()}, shards_.mine());
    RowSink sink(comm_, source_, request_, holding);
    with_real(holding.precision, [&](auto zero) {
      dense.keys = read_uses(!sink.is_in_place(),
                             [&](const Piece& piece, const Use& use, const FieldValues& values, int thread) {
                               const Range rows{piece.first_row, piece.first_row + piece.batch.rows.size()};
                               store(piece, use, values, sink.place_of<decltype(zero)>(rows, thread));
                             });
    });
    sink.finish(dense);
    warn_of_unknown_categories(comm_, source_, unknown_categories_);
    return dense;
  }

  std::vector<std::string> read_texts(RowOrigin& origin) {
    check_one_column(source_, first_.chosen.count);
    origin.offsets = shards_.offsets();
    std::vector<std::string> texts(shards_.mine().size());
    origin.keys = read_uses(false, [&](const Piece& piece, const Use& use, const FieldValues& values, int) {
      for (Index row = 0; !use.items.empty() && row < piece.batch.rows.size(); ++row)
        texts[piece.first_row + row] = name_at(piece, use, values, row, use.items.front().first, false);
    });
    return texts;
  }

 private:
  const ColumnarField& field_of(Index shard, Index field) const { return shards_.files().at(shard)->fields[field]; }
  bool has_categories() const { return std::ranges::count(first_.categorical, true) > 0; }
  Element precision(const DenseRequest& request) const {
    return chosen_precision(source_, request, is_wide_ ? element_of<double> : element_of<float>);
  }

  /// Collective.
  Stored stored() const {
    std::array<Index, 4> seen{};
    for (const Stored each : widths_) seen.at(static_cast<std::size_t>(each)) = 1;
    comm_.sum(seen);
    const auto is_seen = [](Index count) { return count > 0; };
    if (std::ranges::count_if(seen, is_seen) != 1) return Stored::wide;
    return static_cast<Stored>(std::ranges::find_if(seen, is_seen) - seen.begin());
  }

  void settle_first(const Table& table, const Selection& selection, bool knows_model) {
    first_ = selection;
    first_.chosen.has_parts = true;
    if (first_.key) key_name_ = table.columns.names[*first_.key];
    const auto header = [&] { return source_.paths[shards_.first()] + ", a column's name"; };
    check_utf8(key_name_, header);
    for (Index column = 0; column < first_.chosen.count; ++column) {
      check_utf8(first_.chosen.names[column], header);
      const bool is_text = field_of(shards_.first(), table.cells[first_.positions[column]].first).kind == Kind::text;
      if (first_.is_automatic) first_.categorical[column] = is_text;
      if (knows_model)
        first_.categorical[column] =
            !request_.trained->categories.empty() && !request_.trained->categories[column].empty();
    }
  }

  void add_uses(Index shard, const Table& table, const Selection& selection, bool as_text) {
    const std::string& path = source_.paths[shard];
    std::map<Index, Use> uses;
    std::vector<Index> texts;
    std::vector<std::string> others;
    for (Index column = 0; column < selection.chosen.count; ++column) {
      const auto [number, item] = table.cells[selection.positions[column]];
      const ColumnarField& field = field_of(shard, number);
      uses[number].items.emplace_back(item, column);
      if (field.kind == Kind::other) others.push_back(fmt::format("{} holds {}", in_quotes(field.name), field.type));
      if (as_text || first_.categorical[column]) continue;
      if (field.kind == Kind::text) texts.push_back(selection.positions[column]);
      widths_.insert(narrowest(field.scalar));
      is_wide_ = is_wide_ || field.scalar.precision() == element_of<double>;
    }
    const std::string remedy = texts.empty() ? "" : remedy_for_text(source_.settings, table.columns, texts);
    if (!others.empty())
      refuse("{}: {}; leave such columns out with 'drop' or 'columns'{}", path, shortened(join(others), 1000),
             texts.empty() ? "" : ".\n  " + remedy);
    if (!texts.empty()) refuse("{}: {}", path, remedy);
    if (first_.key && !selection.key) refuse("{}: has no column {} to name its rows", path, in_quotes(key_name_));
    if (first_.key) {
      const Index number = table.cells[*selection.key].first;
      const ColumnarField& field = field_of(shard, number);
      if (field.kind == Kind::other || field.is_list)
        refuse("{}: {} holds {}, which cannot name rows", path, in_quotes(field.name), field.type);
      uses[number].is_key = true;
    }
    for (auto& [number, use] : uses) uses_[shard].emplace_back(std::move(use)).field = number;
  }

  /// Calls `visit(piece, use, values, thread)` for the uses that `is_wanted` passes. Collective.
  template <class Wanted, class Visit>
  void for_each_use(const Wanted& is_wanted, bool whole_rows, const Visit& visit) const {
    std::map<Index, std::vector<const Use*>> wanted;
    const auto fields_of = [&](Index shard) {
      std::vector<Index> fields;
      for (const Use& use : uses_.at(shard)) {
        if (is_wanted(use)) fields.push_back(wanted[shard].emplace_back(&use)->field);
      }
      return fields;
    };
    comm_.together([&] {
      shards_.for_each_piece(fields_of, whole_rows, [&](const Piece& piece, int thread) {
        for (Index at = 0; at < piece.fields.size(); ++at)
          visit(piece, *wanted.at(piece.shard)[piece.fields.begin + at], piece.batch.fields[at], thread);
      });
    });
  }

  /// Visits all, and gives the keys. Collective.
  std::optional<Array> read_uses(
      bool whole_rows, const std::function<void(const Piece&, const Use&, const FieldValues&, int)>& visit) const {
    std::vector<std::string> keys;
    comm_.together([&] { keys.resize(first_.key ? shards_.mine().size() : 0); });
    for_each_use([](const Use&) { return true; }, whole_rows,
                 [&](const Piece& piece, const Use& use, const FieldValues& values, int thread) {
                   visit(piece, use, values, thread);
                   for (Index row = 0; use.is_key && row < piece.batch.rows.size(); ++row)
                     keys[piece.first_row + row] = name_at(piece, use, values, row, 0, true);
                 });
    return first_.key ? std::optional(as_keys(comm_, keys, key_name_)) : std::nullopt;
  }

  std::string name_at(const Piece& piece, const Use& use, const FieldValues& values, Index row, Index item,
                      bool may_be_empty) const {
    const ColumnarField& field = field_of(piece.shard, use.field);
    std::string name = ColumnarShards::name_in(field, values, row * field.width + item);
    const auto place = [&] { return shards_.place_of(piece, row, field.name); };
    if (name.empty() && !may_be_empty) refuse("{}: is null or empty; mend it", place());
    check_name(name, std::cref(place));
    return name;
  }

  /// Takes a pass of its own, as the categories decide the width of a row.
  std::vector<std::vector<std::string>> find_categories() const {
    if (!has_categories()) return {};
    CategorySurvey survey;
    const auto is_categorical = [&](const auto& item) -> bool { return first_.categorical[item.second]; };
    for_each_use([&](const Use& use) { return std::ranges::any_of(use.items, is_categorical); }, false,
                 [&](const Piece& piece, const Use& use, const FieldValues& values, int thread) {
                   for (const auto& [item, column] : use.items) {
                     for (Index row = 0; first_.categorical[column] && row < piece.batch.rows.size(); ++row)
                       survey.add(column, name_at(piece, use, values, row, item, true), thread, {});
                   }
                 });
    return survey.settle(comm_, source_, first_);
  }

  /// `into` is the place of the piece's first row.
  template <class T>
  void store(const Piece& piece, const Use& use, const FieldValues& values, T* into) {
    const ColumnarField& field = field_of(piece.shard, use.field);
    const Index rows = piece.batch.rows.size();
    const Index width = places_.back();
    const auto refuse_null = [&](Index row, Index column) {
      if (fills_missing(source_, request_)) return;
      refuse("{}: is null; {}", shards_.place_of(piece, row, first_.chosen.names[column]),
             get_missing_value_advice(request_));
    };
    std::vector<Index> places(field.width, -1);
    for (const auto& [item, column] : use.items) {
      if (!first_.categorical[column]) places[item] = places_[column];
      for (Index row = 0; first_.categorical[column] && row < rows; ++row) {
        const std::string name = name_at(piece, use, values, row, item, true);
        T* const cells = into + row * width + places_[column];
        std::fill_n(cells, categories_[column].size(), T{0});
        if (name.empty()) {
          refuse_null(row, column);
        } else if (const std::optional<Index> found = categories_[column].find(name)) {
          cells[*found] = 1;
        } else {
          ++unknown_categories_;
        }
      }
    }
    if (std::ranges::max(places) < 0) return;
    const RawBlock block{{0, rows}, {0, field.width}, values.numbers, field.width * field.scalar.bytes};
    const bool is_in_order = places.front() >= 0 && std::ranges::adjacent_find(places, [](Index a, Index b) {
                                                      return b != a + 1;
                                                    }) == places.end();
    convert_block(block, field.scalar, is_in_order ? std::vector<Index>() : places, width,
                  into + (is_in_order ? places.front() : 0));
    for (Index row = 0; !values.nulls.empty() && row < rows; ++row) {
      for (const auto& [item, column] : use.items) {
        if (places[item] < 0 || !values.nulls[row * field.width + item]) continue;
        refuse_null(row, column);
        into[row * width + places[item]] = std::numeric_limits<T>::quiet_NaN();
      }
    }
  }

  const Communicator& comm_;
  const Source& source_;
  const DenseRequest& request_;
  ColumnarShards shards_;
  Selection first_;
  std::string key_name_;
  std::map<Index, std::vector<Use>> uses_;
  /// Of the chosen numbers.
  std::set<Stored> widths_;
  bool is_wide_ = false;
  std::vector<NamePlaces> categories_;
  /// Where each chosen column starts in a row, and last the row's width.
  std::vector<Index> places_{0};
  std::atomic<Index> unknown_categories_ = 0;
};

}  // namespace

ArrayOutline outline_columnar_source(const Communicator& comm, const Source& source, const DenseRequest& request) {
  return ColumnarReader(comm, source, request, false).outline();
}

Dense read_columnar_source(const Communicator& comm, const Source& source, const DenseRequest& request) {
  return ColumnarReader(comm, source, request, false).read();
}

std::vector<std::string> read_columnar_texts(const Communicator& comm, const Source& source, RowOrigin& origin) {
  const DenseRequest plain;
  return ColumnarReader(comm, source, plain, true).read_texts(origin);
}

}  // namespace quinkit
