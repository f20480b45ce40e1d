#include "io/columnar/columnar_file.hpp"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/compute/cast.h>
#include <arrow/compute/exec.h>
#include <arrow/extension_type.h>
#include <arrow/scalar.h>
#include <arrow/util/config.h>
#include <arrow/util/key_value_metadata.h>

#include <cstring>

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/columnar/arrow_columns.hpp"
#include "io/columnar/arrow_file.hpp"
#include "io/sparse/json_lines.hpp"
#include "io/table/record.hpp"

namespace quinkit {
namespace {

using Column = std::shared_ptr<arrow::Array>;
using DataType = std::shared_ptr<arrow::DataType>;
using Kind = ColumnarField::Kind;
using Id = arrow::Type;

/// Under any dictionary or extension.
DataType plain_type(const DataType& type) {
  if (type->id() == Id::EXTENSION) return plain_type(static_cast<const arrow::ExtensionType&>(*type).storage_type());
  if (type->id() == Id::DICTIONARY) return plain_type(static_cast<const arrow::DictionaryType&>(*type).value_type());
  return type;
}

/// The type that such numbers are handed out in; null for what is no number.
DataType number_type(const DataType& type) {
  if (arrow::is_numeric(type->id())) return type;
  if (type->id() == Id::BOOL) return arrow::uint8();
  return arrow::is_decimal(type->id()) || type->id() == Id::NA ? arrow::float64() : nullptr;
}

Scalar scalar_of(const arrow::DataType& number) {
  return {arrow::is_floating(number.id())         ? 'f'
          : arrow::is_signed_integer(number.id()) ? 'i'
                                                  : 'u',
          number.byte_width()};
}

bool is_bytes(Id::type id) {
  return arrow::is_base_binary_like(id) || arrow::is_binary_view_like(id) || id == Id::FIXED_SIZE_BINARY;
}

Column cast(Column column, const DataType& type, arrow::MemoryPool* pool) {
  if (column->type_id() == Id::EXTENSION) column = static_cast<const arrow::ExtensionArray&>(*column).storage();
  if (column->type_id() == Id::DICTIONARY && arrow::is_binary_view_like(plain_type(column->type())->id())) {
    // Arrow cannot decode a dictionary of string views, which is how Polars writes a categorical column.
    const auto& encoded = static_cast<const arrow::DictionaryArray&>(*column);
    const Column dictionary = cast(encoded.dictionary(), replace_view_types(encoded.dictionary()->type()), pool);
    column = std::make_shared<arrow::DictionaryArray>(arrow::dictionary(encoded.indices()->type(), dictionary->type()),
                                                      encoded.indices(), dictionary);
  }
  arrow::compute::ExecContext context(pool);
  return column->type()->Equals(type)
             ? column
             : checked(arrow::compute::Cast(*column, type, arrow::compute::CastOptions::Unsafe(), &context));
}

bool is_uuid(const arrow::DataType& type) {
  return type.id() == Id::EXTENSION && static_cast<const arrow::ExtensionType&>(type).extension_name() == "arrow.uuid";
}

std::string format_uuid(const arrow::Array& column, Index row) {
  const auto& storage =
      static_cast<const arrow::FixedSizeBinaryArray&>(*static_cast<const arrow::ExtensionArray&>(column).storage());
  std::string text;
  for (int byte = 0; byte < 16; ++byte)
    text += fmt::format("{}{:02x}", byte >= 4 && byte <= 10 && byte % 2 == 0 ? "-" : "", storage.GetValue(row)[byte]);
  return text;
}

Column format_uuids(const arrow::Array& column, arrow::MemoryPool* pool) {
  arrow::StringBuilder texts(pool);
  for (Index row = 0; row < column.length(); ++row)
    check(column.IsNull(row) ? texts.AppendNull() : texts.Append(format_uuid(column, row)));
  return checked(texts.Finish());
}

/// The values of all lists, and where one row's lie among them.
std::pair<Column, Range> list_at(const arrow::Array& lists, Index row) {
  const auto of = [row](const auto& typed) {
    const Index first = typed.value_offset(row);
    return std::pair(typed.values(), Range{first, first + typed.value_length(row)});
  };
  if (lists.type_id() == Id::FIXED_SIZE_LIST) return of(static_cast<const arrow::FixedSizeListArray&>(lists));
  if (lists.type_id() == Id::LARGE_LIST) return of(static_cast<const arrow::LargeListArray&>(lists));
  return of(static_cast<const arrow::ListArray&>(lists));
}

Value value_at(const arrow::Array& column, Index row) {
  using Of = Value::Kind;
  const Id::type id = column.type_id();
  if (column.IsNull(row)) return {};
  if (is_uuid(*column.type())) return {"", Of::text, format_uuid(column, row)};
  if (id == Id::EXTENSION) return value_at(*static_cast<const arrow::ExtensionArray&>(column).storage(), row);
  if (id == Id::DICTIONARY) {
    const auto& coded = static_cast<const arrow::DictionaryArray&>(column);
    return value_at(*coded.dictionary(), coded.GetValueIndex(row));
  }
  std::vector<std::string> parts;
  if (arrow::is_list(id) || id == Id::MAP) {
    const auto [values, range] = list_at(column, row);
    for (Index at = range.begin; at < range.end; ++at) parts.push_back(as_json(value_at(*values, at)));
    return {"", Of::nested, "[" + join(parts, ",") + "]"};
  }
  if (id == Id::STRUCT) {
    const auto& record = static_cast<const arrow::StructArray&>(column);
    for (int field = 0; field < record.num_fields(); ++field)
      parts.push_back(json_quoted(record.type()->field(field)->name()) + ":" +
                      as_json(value_at(*record.field(field), row)));
    return {"", Of::nested, "{" + join(parts, ",") + "}"};
  }
  if (arrow::is_numeric(id)) {
    const Scalar scalar = scalar_of(*column.type());
    const auto* const values = column.data()->GetValues<std::byte>(1, column.offset() * scalar.bytes);
    return number_value(values + row * scalar.bytes, scalar);
  }
  const std::shared_ptr<arrow::Scalar> scalar = checked(column.GetScalar(row));
  if (is_bytes(id)) return {"", Of::text, std::string(static_cast<const arrow::BaseBinaryScalar&>(*scalar).view())};
  return {"", id == Id::BOOL ? Of::truth : arrow::is_decimal(id) ? Of::float64 : Of::text, scalar->ToString()};
}

/// Without the zeros that its column's scale adds.
std::string spell_decimal(const arrow::Array& column, Index row) {
  std::string text = value_at(column, row).text;
  if (!text.contains('.') || text.contains('E')) return text;
  text.resize(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

class ArrowTable final : public ColumnarFile, public std::enable_shared_from_this<ArrowTable> {
 public:
  ArrowTable(const std::string& path, const HivePartition& partition) : file_(path, partition) {
    // Opening a reader for every small group would cost more than reading it.
    const Index least = file_.format() == ArrowFile::Format::arrow_stream ? file_.offsets().back() : 1 << 14;
    starts = {0};
    for (const Index offset : file_.offsets()) {
      if (offset - starts.back() >= least || offset == file_.offsets().back()) starts.push_back(offset);
    }
    for (int column = 0; column < file_.schema()->num_fields(); ++column)
      add_field(*file_.schema()->field(column), {column}, {});
    mark_index();
  }

  std::function<std::optional<ColumnarBatch>()> read(Range rows, const std::vector<Index>& wanted) const override {
    std::vector<ArrowFile::FieldPath> paths;
    paths.reserve(wanted.size());
    for (const Index field : wanted) paths.push_back(routes_[field].positions);
    return [self = shared_from_this(), wanted, next = file_.read(rows, paths)]() -> std::optional<ColumnarBatch> {
      const ArrowFile::Batch batch = next();
      if (!batch.columns) return std::nullopt;
      const auto held = std::make_shared<Held>(Held{self});
      ColumnarBatch values{batch.rows, {}, held};
      reading_arrow(self->file_.place_of(batch.rows.begin), [&] {
        for (const Index field : wanted) values.fields.push_back(self->values_of(batch, field, *held));
      });
      return values;
    };
  }

  void for_each_row(const RowVisitor& visit) const override {
    if (!file_.schema()->HasDistinctFieldNames()) refuse("{}: has two columns of one name; rename one", file_.path());
    std::vector<Value> values(file_.schema()->num_fields());
    const auto next = file_.read({0, rows()}, {});
    for (ArrowFile::Batch batch = next(); batch.columns; batch = next()) {
      reading_arrow(file_.place_of(batch.rows.begin), [&] {
        const std::vector<Column>& columns = batch.columns->columns();
        for (Index row = 0; row < batch.rows.size(); ++row) {
          for (int column = 0; column < std::ssize(values); ++column)
            (values[column] = value_at(*columns.at(column), row)).name = batch.columns->column_name(column);
          visit(values);
        }
      });
    }
  }

 private:
  /// How a field is reached: by position in the file, and by name in a batch, which has only some.
  struct Route {
    ArrowFile::FieldPath positions;
    std::vector<std::string> names;
    DataType numbers;
  };
  /// What a batch points to. The file's pool must outlast the columns.
  struct Held {
    std::shared_ptr<const ArrowTable> file;
    std::vector<Column> columns;
    std::vector<std::vector<std::byte>> copies;
  };

  void add_field(const arrow::Field& field, const ArrowFile::FieldPath& positions, std::vector<std::string> names) {
    names.push_back(field.name());
    if (field.type()->id() == Id::STRUCT) {
      for (int child = 0; child < field.type()->num_fields(); ++child) {
        ArrowFile::FieldPath deeper = positions;
        deeper.push_back(child);
        add_field(*field.type()->field(child), deeper, names);
      }
      return;
    }
    const DataType type = plain_type(field.type());
    ColumnarField& own =
        fields.emplace_back(ColumnarField{.name = join(names, "."), .type = shortened(type->ToString(), 60)});
    const DataType numbers = number_type(arrow::is_list(type->id()) ? plain_type(type->field(0)->type()) : type);
    routes_.push_back({positions, names, numbers});
    if (is_bytes(type->id()) || arrow::is_temporal(type->id())) own.kind = Kind::text;
    if (!numbers) return;
    own.kind = Kind::number;
    own.is_null_type = type->id() == Id::NA;
    own.scalar = scalar_of(*numbers);
    own.is_list = arrow::is_list(type->id());
    if (!own.is_list) return;
    own.width = std::max<Index>(1, first_length(std::ssize(fields) - 1));
    if (own.width > most_fields)
      own = {.name = own.name,
             .type = fmt::format("lists of {} numbers, past the limit of {}", own.width, most_fields)};
  }

  Index first_length(Index field) const {
    Index length = -1;
    try {
      const auto next = file_.read({0, rows()}, {routes_[field].positions});
      reading_arrow(file_.path(), [&] {
        for (ArrowFile::Batch batch; length < 0 && (batch = next()).columns;) {
          const Column lists = column_of(batch, field);
          for (Index row = 0; length < 0 && row < lists->length(); ++row)
            length = lists->IsNull(row) ? -1 : list_at(*lists, row).second.size();
        }
      });
    } catch (const InputError&) {
      return 0;  // it shows again if the column is used
    }
    return length;
  }

  void mark_index() {
    const auto& metadata = file_.schema()->metadata();
    std::vector<std::string> names;
    try {
      JsonLine pandas;
      pandas.parse(metadata ? metadata->Get("pandas").ValueOr("{}") : "{}");
      names = pandas.texts_in("index_columns");
    } catch (const RowFault&) {
      names.clear();  // pandas would not know of an index either
    }
    for (int column = file_.get_stored_column_count(); column < file_.schema()->num_fields(); ++column)
      names.push_back(file_.schema()->field(column)->name());
    for (ColumnarField& field : fields)
      field.is_index = field.name.starts_with("__index_level_") || std::ranges::contains(names, field.name);
  }

  Column column_of(const ArrowFile::Batch& batch, Index field) const {
    const std::vector<std::string>& names = routes_[field].names;
    Column column = batch.columns->GetColumnByName(names.front());
    for (std::size_t level = 1; column && level < names.size(); ++level) {
      const auto& record = static_cast<const arrow::StructArray&>(*column);
      const int child = record.struct_type()->GetFieldIndex(names[level]);
      column = child < 0 ? nullptr : checked(record.GetFlattenedField(child, file_.pool()));
    }
    if (!column) refuse("{}: has more than one column {}; rename one", file_.path(), in_quotes(fields[field].name));
    return fields[field].is_list ? cast(column, plain_type(column->type()), file_.pool()) : column;
  }

  FieldValues values_of(const ArrowFile::Batch& batch, Index field, Held& held) const {
    Column column = column_of(batch, field);
    if (fields[field].is_list) return lists_of(*column, batch.rows, field, held);
    if (is_uuid(*column->type())) column = format_uuids(*column, file_.pool());
    const DataType type = replace_view_types(plain_type(column->type()));
    column = cast(column, type, file_.pool());
    FieldValues values;
    if (arrow::is_decimal(type->id())) {
      values.spell_exactly = [decimals = held.columns.emplace_back(column).get()](Index row) {
        return spell_decimal(*decimals, row);
      };
    }
    if (fields[field].kind == Kind::number) {
      column = cast(column, routes_[field].numbers, file_.pool());
      values.numbers = column->data()->GetValues<std::byte>(1, column->offset() * fields[field].scalar.bytes);
    } else {
      column = cast(column, is_bytes(type->id()) ? arrow::large_binary() : arrow::large_utf8(), file_.pool());
      const auto& texts = static_cast<const arrow::LargeBinaryArray&>(*column);
      for (Index row = 0; row < texts.length(); ++row)
        values.texts.push_back(texts.IsNull(row) ? "" : texts.GetView(row));
    }
    for (Index at = 0; column->null_count() > 0 && at < column->length(); ++at)
      values.nulls.push_back(column->IsNull(at));
    held.columns.push_back(column);
    return values;
  }

  FieldValues lists_of(const arrow::Array& lists, Range rows, Index number, Held& held) const {
    const ColumnarField& field = fields[number];
    for (Index row = 0; row < rows.size(); ++row) {
      const Index length = list_at(lists, row).second.size();
      if (length == field.width || lists.IsNull(row)) continue;
      refuse("{}, row {}, column {}: {}; all lists must be of one length", file_.path(), rows.begin + row,
             in_quotes(field.name),
             length == 0 ? "the list is empty"
                         : fmt::format("has {}, but the first row has {}", counted(length, "number"), field.width));
    }
    const auto [all, first] = list_at(lists, 0);
    const Column items = cast(all->Slice(first.begin, list_at(lists, rows.size() - 1).second.end - first.begin),
                              routes_[number].numbers, file_.pool());
    held.columns.push_back(items);
    const Index bytes = field.scalar.bytes;
    FieldValues values{items->data()->GetValues<std::byte>(1, items->offset() * bytes)};
    if (lists.null_count() + items->null_count() == 0) return values;
    // A null list may take no room, so the others are spread out.
    std::vector<std::byte>& copy = held.copies.emplace_back(rows.size() * field.width * bytes);
    values.nulls.assign(rows.size() * field.width, true);
    for (Index row = 0; row < rows.size(); ++row) {
      if (lists.IsNull(row)) continue;
      const Index from = list_at(lists, row).second.begin - first.begin;
      std::memcpy(&copy[row * field.width * bytes], values.numbers + from * bytes, field.width * bytes);
      for (Index at = 0; at < field.width; ++at) values.nulls[row * field.width + at] = items->IsNull(from + at);
    }
    values.numbers = copy.data();
    return values;
  }

  ArrowFile file_;
  std::vector<Route> routes_;
};

}  // namespace

std::shared_ptr<const ColumnarFile> open_columnar(const std::string& path, const HivePartition& partition) {
  return std::make_shared<ArrowTable>(path, partition);
}

std::string arrow_version() { return ARROW_VERSION_STRING; }

}  // namespace quinkit
