#include "io/sparse/json_lines.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include <cmath>
#include <optional>

#include "core/text.hpp"
#include "io/events/timestamp.hpp"
#include "io/lines.hpp"
#include "io/source/categories.hpp"
#include "io/sparse/python_json.hpp"
#include "io/table/cell.hpp"

namespace quinkit {

namespace {

/// A name with dots in it comes before a way through objects.
std::optional<simdjson::dom::element> descend(simdjson::dom::object object, std::string_view field) {
  if (simdjson::dom::element value; object.at_key(field).get(value) == simdjson::SUCCESS) return value;
  for (std::size_t dot = field.find('.'); dot != std::string_view::npos; dot = field.find('.', dot + 1)) {
    simdjson::dom::element inner;
    if (object.at_key(field.substr(0, dot)).get(inner) != simdjson::SUCCESS) continue;
    if (inner.is_null()) return inner;
    if (simdjson::dom::object next; inner.get(next) == simdjson::SUCCESS) {
      if (const auto found = descend(next, field.substr(dot + 1))) return found;
    }
  }
  return std::nullopt;
}

void add_names(simdjson::dom::object object, const std::string& prefix, std::vector<std::string>& names) {
  for (const auto [name, value] : object) {
    if (simdjson::dom::object inner; prefix.size() < 100 && value.get(inner) == simdjson::SUCCESS) {
      add_names(inner, prefix + std::string(name) + ".", names);
    } else {
      names.push_back(prefix + std::string(name));
    }
  }
}

}  // namespace

struct JsonLine::Parser {
  simdjson::dom::parser parser;
  simdjson::dom::object object;

  simdjson::dom::element find(const std::string& field, const char* key) const {
    if (const auto value = descend(object, field)) return *value;
    std::vector<std::string> names;
    add_names(object, "", names);
    throw RowFault{fmt::format("has no field {}, which the key '{}' names; {}", in_quotes(field), key,
                               names.empty() ? "it has none at all" : suggest(field, names))};
  }
};

void check_json_start(std::string_view text) {
  text = trim(text);
  if (text.starts_with('['))
    throw RowFault{"is a JSON array, but JSON Lines has one object a line; convert it, as with jq -c '.[]'"};
  if (trim(take_line(text)) == "{")
    throw RowFault{"is one JSON object over many lines, but JSON Lines has one a line; convert it, as with jq -c ."};
}

JsonLine::JsonLine() : parser_(std::make_unique<Parser>()) {}
JsonLine::JsonLine(JsonLine&&) noexcept = default;
JsonLine::~JsonLine() = default;

void JsonLine::parse(std::string_view line) {
  const auto parse_text = [&](std::string_view text) {
    return parser_->parser.parse(text.data(), text.size()).get(parser_->object);
  };
  if (parse_text(line) == simdjson::SUCCESS) return;
  check_json_start(line);
  const simdjson::error_code error = parse_text(as_standard_json(line));
  if (error == simdjson::SUCCESS) return;
  if (error == simdjson::DEPTH_ERROR)
    throw RowFault{fmt::format("is nested more than {} deep", simdjson::DEFAULT_MAX_DEPTH)};
  if (error == simdjson::UTF8_ERROR) throw RowFault{"is not UTF-8 text; name the file's 'encoding', or convert it"};
  throw RowFault{fmt::format("is not one whole JSON object ({}); mend it, or see if the file is cut off",
                             simdjson::error_message(error))};
}

bool JsonLine::has(const std::string& field) const { return descend(parser_->object, field).has_value(); }

bool JsonLine::has_list(const std::string& field) const {
  const auto value = descend(parser_->object, field);
  return value && value->is_array();
}

bool JsonLine::is_null(const std::string& field) const {
  const auto value = descend(parser_->object, field);
  return value && value->is_null();
}

bool JsonLine::add_numbers(const std::string& field, std::vector<double>& numbers) const {
  const simdjson::dom::element value = parser_->find(field, "field");
  if (value.is_null()) return false;
  simdjson::dom::array list;
  bool is_fit = value.get(list) == simdjson::SUCCESS;
  for (auto item = is_fit ? list.begin() : simdjson::dom::array::iterator(); is_fit && item != list.end(); ++item)
    is_fit = (*item).get(numbers.emplace_back(NAN)) == simdjson::SUCCESS || (*item).is_null();
  if (is_fit) return true;
  throw RowFault{
      fmt::format("the field {} is not a list of numbers; mend it, or name another under 'field'", in_quotes(field))};
}

std::vector<std::string> JsonLine::texts_in(const std::string& field) const {
  std::vector<std::string> texts;
  if (!has_list(field)) return texts;
  for (const simdjson::dom::element item : simdjson::dom::array(parser_->find(field, "field"))) {
    if (item.is_string()) texts.emplace_back(std::string_view(item));
  }
  return texts;
}

std::vector<std::string_view> JsonLine::names() const {
  std::vector<std::string_view> names;
  for (const auto [name, value] : parser_->object) names.push_back(name);
  return names;
}

std::vector<Value> JsonLine::values() const {
  using Kind = Value::Kind;
  std::vector<Value> values;
  for (const auto [name, json] : parser_->object) {
    Value& value = values.emplace_back(Value{std::string(name)});
    if (json.is_null()) continue;
    const bool is_nested = json.is_array() || json.is_object();
    value.kind = is_nested                              ? Kind::nested
                 : json.is_bool()                       ? Kind::truth
                 : json.is_int64()                      ? Kind::integer
                 : json.is_string() || json.is_uint64() ? Kind::text
                                                        : Kind::float64;
    value.text = json.is_string()              ? std::string(std::string_view(json))
                 : value.kind == Kind::float64 ? fmt::to_string(double(json))
                                               : simdjson::minify(json);
  }
  return values;
}

std::string_view JsonLine::text(const std::string& field) const {
  const simdjson::dom::element value = parser_->find(field, "field");
  std::string_view text;
  if (value.is_null() || value.get(text) == simdjson::SUCCESS) return text;
  throw RowFault{fmt::format("the field {} is not a text; mend it, or name another under 'field'", in_quotes(field))};
}

double JsonLine::number(const std::string& field, const char* key) const {
  const simdjson::dom::element value = parser_->find(field, key);
  if (value.is_null()) return NAN;
  if (value.is_bool()) return bool(value) ? 1 : 0;
  if (value.is_number()) return value;
  return number_or_date(value.is_string() ? std::string_view(value) : std::string_view(simdjson::minify(value)), field);
}

double number_or_date(std::string_view text, std::string_view field) {
  const Cell cell = parse_cell(trim(text), {});
  if (cell.kind == Cell::Kind::number) return cell.value;
  if (cell.kind == Cell::Kind::missing) return NAN;
  const ParsedTime time = parse_time(text, TimeFormat::unknown);
  const std::optional<Instant> instant = time.day_first ? time.day_first : time.month_first;
  if (!instant || time.month_first.value_or(*instant) != *instant)
    throw RowFault{fmt::format("{} is {}, which is neither a number nor a date that reads only one way; mend it",
                               in_quotes(field), in_quotes(text))};
  return static_cast<double>(instant->seconds) + 1e-9 * static_cast<double>(instant->nanoseconds);
}

std::string JsonLine::name(const std::string& field) const {
  const simdjson::dom::element value = parser_->find(field, "key");
  if (value.is_int64() || value.is_uint64()) return simdjson::minify(value);
  if (double number = 0;
      value.get(number) == simdjson::SUCCESS && std::abs(number) <= 0x1p53 && number == std::floor(number))
    return std::to_string(static_cast<Index>(number));
  std::string_view text;
  if (value.get(text) == simdjson::SUCCESS && text.size() <= longest_name) return std::string(text);
  throw RowFault{fmt::format("the field {} must be a whole number or a text of up to {} bytes, to serve as a key",
                             in_quotes(field), longest_name)};
}

}  // namespace quinkit
