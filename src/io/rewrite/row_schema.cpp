#include "io/rewrite/row_schema.hpp"

#include <simdjson.h>

#include <algorithm>

#include "config/scalars.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace quinkit {
namespace {

using Type = RowSchema::Type;
using Form = Type::Form;
using Kind = Value::Kind;

constexpr int deepest = 16;
constexpr std::size_t most_nested_fields = 1000;
constexpr std::size_t most_columns = 100'000;

bool is_large_integer(Index value) { return value > Index{1} << 53 || value < -(Index{1} << 53); }

void add_json(Type& type, simdjson::dom::element value, int depth) {
  using Json = simdjson::dom::element_type;
  const Json kind = value.type();
  if (kind == Json::NULL_VALUE) return;
  const Form form = kind == Json::ARRAY ? Form::list : kind == Json::OBJECT ? Form::record : Form::plain;
  type.widen(form, form != Form::plain    ? Kind::nested
                   : kind == Json::BOOL   ? Kind::truth
                   : kind == Json::STRING ? Kind::text
                   : kind == Json::INT64  ? Kind::integer
                                          : Kind::float64);
  if (kind == Json::INT64 && is_large_integer(Index(value))) type.has_large_integer = true;
  if (depth > deepest || kind == Json::UINT64) type = {.name = type.name, .kind = Kind::text, .is_mixed = true};
  if (type.form == Form::list) {
    Type& item = type.child("");
    for (const simdjson::dom::element each : simdjson::dom::array(value)) add_json(item, each, depth + 1);
  } else if (type.form == Form::record) {
    for (const auto [name, each] : simdjson::dom::object(value)) {
      if (type.children.size() <= most_nested_fields) add_json(type.child(name), each, depth + 1);
    }
  }
}

void merge(Type& into, const Type& other) {
  into.widen(other.form, other.kind);
  into.is_mixed = into.is_mixed || other.is_mixed;
  into.has_large_integer = into.has_large_integer || other.has_large_integer;
  if (into.form != other.form) return;
  for (const Type& child : other.children) {
    if (into.form == Form::plain || into.children.size() <= most_nested_fields) merge(into.child(child.name), child);
  }
}

/// Depth first, as a text for each type: its depth, form, kind and its two flags, and then its name.
void flatten(const Type& type, char depth, std::vector<std::string>& texts) {
  texts.push_back(fmt::format("{}{}{}{}{}{}", depth, static_cast<int>(type.form), static_cast<int>(type.kind),
                              int{type.is_mixed}, int{type.has_large_integer}, type.name));
  for (const Type& child : type.children) flatten(child, static_cast<char>(depth + 1), texts);
}

bool is_storable(const Type& type) {
  return !type.is_mixed && (!type.has_large_integer || type.kind == Kind::integer) &&
         type.children.size() <= most_nested_fields && (type.form != Form::record || !type.children.empty()) &&
         std::ranges::all_of(type.children, is_storable);
}

}  // namespace

Type& Type::child(std::string_view child_name) {
  if (const auto found = places.find(child_name); found != places.end()) return children[found->second];
  if (children.size() == most_columns) refuse("rows that are converted may have {} different fields", most_columns);
  places.emplace(child_name, children.size());
  return children.emplace_back(Type{std::string(child_name)});
}

void Type::widen(Form other_form, Kind other_kind) {
  if (other_kind == Kind::null || (form == other_form && kind == other_kind)) return;
  const auto is_number = [](Kind each) {
    return each == Kind::integer || each == Kind::float32 || each == Kind::float64;
  };
  if (kind == Kind::null) {
    form = other_form;
    kind = other_kind;
  } else if (is_number(kind) && is_number(other_kind)) {
    kind = Kind::float64;
  } else {
    *this = {.name = name, .kind = Kind::text, .is_mixed = true};
  }
}

void RowSchema::add(std::span<const Value> row) {
  for (const Value& value : row) {
    Type& type = root_.child(value.name);
    if (value.kind != Kind::nested) {
      type.widen(Form::plain, value.kind);
      if (value.kind == Kind::integer && value.text.size() > 15) {
        const std::optional<Index> integer = parse_integer(value.text);
        if (!integer || is_large_integer(*integer)) type.has_large_integer = true;
      }
      continue;
    }
    thread_local simdjson::dom::parser parser;
    simdjson::dom::element json;
    if (parser.parse(value.text).get(json) == simdjson::SUCCESS) {
      add_json(type, json, 1);
    } else {
      type.widen(Form::plain, Kind::text);
    }
  }
}

void RowSchema::add(const RowSchema& later) { merge(root_, later.root_); }

std::size_t RowSchema::place_of(std::string_view name) const {
  const auto found = root_.places.find(name);
  if (found == root_.places.end())
    refuse("the field {} is new since the rows were surveyed; run again", in_quotes(name));
  return found->second;
}

void RowSchema::settle(const Communicator& comm) {
  std::vector<std::string> texts;
  for (const Type& column : columns()) flatten(column, 'a', texts);
  root_ = {};
  std::vector<Type*> line{&root_};
  for (const std::string& text : comm.gather_all(texts)) {
    line.resize(text[0] - 'a' + 1);
    Type& type = line.back()->child(std::string_view(text).substr(5));
    type.widen(static_cast<Form>(text[1] - '0'), static_cast<Kind>(text[2] - '0'));
    type.is_mixed = type.is_mixed || text[3] == '1';
    type.has_large_integer = type.has_large_integer || text[4] == '1';
    line.push_back(&type);
  }
  for (Type& column : root_.children) {
    if (!is_storable(column)) column = {.name = column.name, .kind = Kind::text};
  }
}

}  // namespace quinkit
