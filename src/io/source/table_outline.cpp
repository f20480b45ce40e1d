// What a table's keys and its first rows tell, before it is read.

#include <set>

#include "config/scalars.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "core/unicode.hpp"
#include "io/source/categories.hpp"
#include "io/source/readers.hpp"
#include "io/source/reading.hpp"

namespace quinkit {
namespace {

DecimalMark mark_named(const std::string& name) {
  return name.empty() ? DecimalMark::unknown : name == "comma" ? DecimalMark::comma : DecimalMark::point;
}

void follow_model(const Encoding& trained, TableHints& hints) {
  const TextMap& reading = trained.reading;
  const std::vector<std::string>& names = trained.columns.names;
  const bool has_key = reading.contains("key") || reading.contains("key_position");
  hints.precedent = {separator_named(value_in(reading, "separator")), mark_named(value_in(reading, "decimal")),
                     std::nullopt, trained.columns.count + (has_key && names.empty() ? 1 : 0)};
  // A header with the model's names shows itself, and a file without one may be read by position. But where the names
  // are numbers, other numbers in their place must not pass for a row.
  if (value_in(reading, "header") == "false") hints.precedent.header = false;
  if (!names.empty() &&
      std::ranges::all_of(names, [](const std::string& name) { return parse_real(name).has_value(); }))
    hints.precedent.header = true;
  if (hints.names.empty()) hints.names = names;
}

/// The columns that the first rows' categories make.
Index encoded_width(const TableLayout& layout, const Selection& selection) {
  Index width = 0;
  for (Index column = 0; column < selection.chosen.count; ++column) {
    std::set<std::string> categories;
    for (std::size_t row = 0; selection.categorical[column] && row < layout.sample.size(); ++row)
      categories.insert(normal_name(layout.sample[row].cells[selection.positions[column]]));
    width += std::max<Index>(1, std::ssize(categories));
  }
  return width;
}

/// The chosen columns whose first value, or most of whose first values, are text where a number is due.
std::vector<Index> columns_with_text(const TableLayout& layout, const Selection& selection) {
  std::vector<Index> columns;
  for (Index column = 0; column < selection.chosen.count; ++column) {
    Index values = 0;
    Index texts = 0;
    for (std::size_t row = 0; !selection.categorical[column] && row < layout.sample.size() && 2 * texts <= values;
         ++row) {
      const Cell::Kind kind = parse_cell(layout.sample[row].cells[selection.positions[column]], layout.numbers).kind;
      values += kind == Cell::Kind::missing ? 0 : 1;
      texts += kind == Cell::Kind::text ? 1 : 0;
    }
    if (2 * texts > values) columns.push_back(column);
  }
  return columns;
}

[[noreturn]] void refuse_text(const Source& source, const std::string& path, const TableLayout& layout,
                              const std::vector<Index>& positions) {
  const Index position = positions.front();
  const TableLayout::Row& row = *std::ranges::find_if(layout.sample, [&](const TableLayout::Row& each) {
    return parse_cell(each.cells[position], layout.numbers).kind == Cell::Kind::text;
  });
  const std::string place = fmt::format("{}, line {}", path, row.line);
  if (parse_cell(row.cells[position], {}).kind != Cell::Kind::text)
    refuse_cell(place, layout, position, row.cells[position], DenseRequest());
  refuse("{}, column {}: {} is not a number; if the line is a header or a title, set 'header' or 'skip'.\n  {}", place,
         columns_in(layout).describe(position), in_quotes(row.cells[position]),
         remedy_for_text(source.settings, columns_in(layout), positions));
}

}  // namespace

TableHints table_hints(const Source& source, const DenseRequest& request, bool as_text) {
  const Settings& settings = source.settings;
  TableHints hints{.separator = given_separator(settings), .names = request.names};
  hints.decoding = {source.encoding, source.format == "arff"};
  if (hints.decoding.is_arff) {
    hints.separator = ',';
    hints.decimal = DecimalMark::point;
    hints.header = true;
  }
  if (settings.has("decimal")) hints.decimal = mark_named(settings.text("decimal"));
  if (settings.has("header")) hints.header = settings.truth("header");
  if (settings.has("skip")) hints.skipped_lines = settings.integer("skip");
  for (const char* key : {"columns", "drop", "key", "categorical", "action", "value"}) {
    if (std::string_view(key) == "categorical" && (settings.is(key, "all") || settings.is(key, "auto"))) continue;
    for (const ColumnName& column : settings.columns(key)) {
      if (!column.position && column.text.find_first_of("*?") == std::string::npos) hints.names.push_back(column.text);
    }
  }
  if (request.knows_model()) follow_model(*request.trained, hints);
  std::erase(hints.names, "");
  for (std::string& name : hints.names) name = folded_name(name);
  hints.guesses = request.trained != nullptr && !request.knows_model();
  if (as_text || hints.guesses) return hints;
  hints.starts_with_number = [&settings, &request](const TableLayout& layout) {
    try {
      const Selection selection =
          select_columns(settings, "", columns_in(layout), table_columns_of_model(request), request.narrowing);
      const Index column = std::ranges::find(selection.positions, 0) - selection.positions.begin();
      if (column == selection.chosen.count) return false;
      if (request.trained == nullptr)
        return !selection.categorical[column] && (!selection.is_automatic || layout.holds_numbers[layout.fields.begin]);
      return request.trained->categories.empty() || request.trained->categories[column].empty();
    } catch (const InputError&) {
      return false;  // the reader says what is wrong
    }
  };
  return hints;
}

std::optional<RequiredColumns> table_columns_of_model(const DenseRequest& request) {
  std::optional<RequiredColumns> required = columns_of_model(request);
  if (!required) return required;
  const TextMap& reading = request.trained->reading;
  if (reading.contains("key") || reading.contains("key_position"))
    required->key = ColumnName{value_in(reading, "key"), parse_integer(value_in(reading, "key_position"))};
  return required;
}

[[noreturn]] void refuse_cell(const std::string& place, const TableLayout& layout, Index column, std::string_view text,
                              const DenseRequest& request) {
  const std::string cell =
      fmt::format("{}, column {}: {}", place, columns_in(layout).describe(column), in_quotes(text));
  const Cell::Kind kind = parse_cell(text, layout.numbers).kind;
  if (kind == Cell::Kind::missing) refuse("{} is a missing value; {}", cell, get_missing_value_advice(request));
  if (parse_cell(text, {}).kind != Cell::Kind::text) {
    refuse("{} does not use the decimal {} of the other numbers; mend it", cell,
           layout.numbers.mark == DecimalMark::comma ? "comma" : "point");
  }
  refuse(
      "{} is not a number; mend it, list the column under 'drop' or 'categorical', or if the line is a header or a "
      "title set 'header' or 'skip'",
      cell);
}

ArrayOutline outline_table_source(const Communicator& comm, const Source& source, const DenseRequest& request) {
  const TableHints hints = table_hints(source, request, false);
  const bool for_model = request.trained != nullptr;
  const Range mine = comm.my_share(std::ssize(source.paths));
  Index rows = 0;
  Index columns = 0;
  bool may_be_wider = source.settings.has("categorical");
  std::vector<std::string> names;
  comm.together([&] {
    for (Index file = mine.begin; file < mine.end; ++file) {
      const std::string& path = source.paths[file];
      const TableLayout layout = find_layout(path, hints);
      if (layout.estimated_rows == 0 && (!for_model || layout.names.empty())) continue;
      Selection selection = select_columns(source.settings, path, columns_in(layout), std::nullopt, request.narrowing);
      rows += std::max<Index>(layout.estimated_rows, 1);  // a model may know a seeming header for a row
      std::vector<Index> texts = columns_with_text(layout, selection);
      for (Index& column : texts) {
        selection.categorical[column] = selection.is_automatic;
        column = selection.positions[column];
      }
      columns = std::max(columns, encoded_width(layout, selection));
      names = selection.chosen.names;
      may_be_wider = may_be_wider || !texts.empty();
      if (!texts.empty() && !for_model && !selection.is_automatic && file == 0)
        refuse_text(source, path, layout, texts);
    }
  });
  rows = comm.total(rows);
  if (rows == 0) refuse("{}: has no rows", source.label());
  columns = comm.most(columns);
  ArrayOutline outline{{rows, columns}, chosen_precision(source, {}, element_of<double>), false};
  outline.may_be_wider = comm.any(may_be_wider);
  if (source.paths.size() == 1 && !for_model && !source.settings.has("categorical"))
    outline.columns = Columns{columns, comm.gather_all(names)};
  return outline;
}

}  // namespace quinkit
