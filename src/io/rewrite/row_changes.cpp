#include "io/rewrite/row_changes.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"

namespace quinkit {

Value::Kind AddedColumn::kind() const {
  const Element element = values.element();
  if (names || element.is_text() || element.kind == Element::Kind::complex) return Value::Kind::text;
  if (element.kind == Element::Kind::integer) return Value::Kind::integer;
  return element == element_of<float> ? Value::Kind::float32 : Value::Kind::float64;
}

Value AddedColumn::at(Index row) const {
  const Index position = row * values.width() + column;
  if (!names)
    return {name, kind(),
            values.element().is_text() ? std::string(values.text(position)) : format_number(values, position)};
  const Index named = integer_at(values, position);
  return names->rows().contains(named) ? Value{name, kind(), std::string(names->text(named))} : Value{name};
}

bool RowChanges::keeps(Index row) const {
  if (rows && row >= *rows)
    refuse("{}: has more than the {} that the results under 'where' and 'add' are for", file, counted(*rows, "row"));
  return kept.empty() || kept[row];
}

Index RowChanges::finish(Index rows_found) const {
  if (rows && rows_found != *rows)
    refuse("{}: has {}, but the results under 'where' and 'add' are for {}", file, counted(rows_found, "row"), *rows);
  return kept.empty() ? rows_found : std::ranges::count(kept, true);
}

std::string RowChanges::format_csv_cell(const Value& value) const {
  if (prefixed_cell_count != nullptr && value.kind == Value::Kind::text && is_spreadsheet_formula(value.text))
    ++*prefixed_cell_count;
  return value.kind == Value::Kind::float32 || value.kind == Value::Kind::float64 ? spell_typed_number(value)
                                                                                  : as_csv(value);
}

void RowChanges::check_is_free(std::string_view name) const {
  if (std::ranges::contains(added, name, &AddedColumn::name))
    refuse("{}: already has {}; choose another name under 'add'", file, in_quotes(name));
}

}  // namespace quinkit
