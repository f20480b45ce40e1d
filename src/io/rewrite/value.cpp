#include "io/rewrite/value.hpp"

#include <fmt/format.h>

#include "config/scalars.hpp"
#include "core/text.hpp"

namespace quinkit {

Value number_value(const std::byte* stored, Scalar scalar) {
  using Kind = Value::Kind;
  const Kind kind = scalar.kind != 'f' ? Kind::integer : scalar.bytes <= 4 ? Kind::float32 : Kind::float64;
  return {"", kind, spell_value(stored, scalar)};
}

std::string json_quoted(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') {
      quoted.append(1, '\\').append(1, letter);
    } else if (static_cast<unsigned char>(letter) < ' ') {
      quoted += letter == '\n' ? "\\n" : fmt::format("\\u{:04x}", static_cast<int>(letter));
    } else {
      quoted += letter;
    }
  }
  return quoted + '"';
}

std::string spell_typed_number(const Value& value) {
  const bool is_real = value.kind == Value::Kind::float32 || value.kind == Value::Kind::float64;
  return is_real && value.text.find_first_not_of("-0123456789") == std::string::npos ? value.text + ".0" : value.text;
}

std::string as_json(const Value& value) {
  using Kind = Value::Kind;
  if (value.kind == Kind::text) return json_quoted(value.text);
  const bool is_real = value.kind == Kind::float32 || value.kind == Kind::float64;
  const bool is_finite = !value.text.ends_with("inf") && !value.text.ends_with("nan");
  return value.kind == Kind::null || (is_real && !is_finite) ? "null" : spell_typed_number(value);
}

bool is_spreadsheet_formula(std::string_view text) {
  const std::string_view first = trim(text).substr(0, 1);
  return first == "=" || first == "@" ||
         ((first == "+" || first == "-") && (!parse_real(std::string(text)) || text.contains('_')));
}

std::string csv_cell(std::string_view text) {
  std::string cell(text);
  if (is_spreadsheet_formula(text)) cell.insert(0, "'");
  if (cell.find_first_of(",;\t\"\r\n#") == std::string::npos && trim(cell).size() == cell.size()) return cell;
  return csv_quoted(cell);
}

std::string format_number(const Array& array, Index position) {
  const Element element = array.element();
  if (element.kind == Element::Kind::complex) {
    const Array parts = array.as({Element::Kind::real, element.bytes / 2});
    const std::string imaginary = format_number(parts, 2 * position + 1);
    return fmt::format("({}{}{}j)", format_number(parts, 2 * position), imaginary.starts_with('-') ? "" : "+",
                       imaginary);
  }
  if (element == element_of<float>) return fmt::to_string(array.data<float>()[position]);
  if (element == element_of<double>) return fmt::to_string(array.data<double>()[position]);
  return fmt::to_string(integer_at(array, position));
}

std::string csv_line(const std::vector<std::string>& cells, const std::string& separator) {
  const std::string line = join(cells, separator);
  return line.empty() ? "\"\"\n" : line + "\n";
}

std::string as_csv(const Value& value) {
  return value.kind == Value::Kind::text || value.kind == Value::Kind::nested ? csv_cell(value.text) : value.text;
}

}  // namespace quinkit
