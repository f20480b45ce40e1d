#include "io/source/dense.hpp"

#include "core/error.hpp"
#include "core/memory.hpp"
#include "core/text.hpp"
#include "io/formats/array_file.hpp"
#include "io/source/cache.hpp"
#include "io/source/readers.hpp"

namespace quinkit {
namespace {

ArrayOutline outline_earlier_result(const Source& source, const Outlines& earlier, const DenseRequest& request) {
  const std::string& from = source.settings.text("from");
  const ArrayOutline& result = require_result(earlier, from, source.settings, "from");
  if (result.element.is_text())
    source.settings.refuse_key("from", fmt::format("{} holds names, and here numbers are needed", in_quotes(from)));
  if (result.element.kind == Element::Kind::complex && !request.matrices)
    source.settings.refuse_key("from", fmt::format("{} is complex, and this task takes real numbers", in_quotes(from)));
  ArrayOutline outline = result;
  outline.label = from;
  outline.element =
      chosen_precision(source, {}, result.element.kind == Element::Kind::real ? result.element : element_of<double>);
  if (result.columns)
    outline.columns = select_columns(source.settings, from, *result.columns, std::nullopt, request.narrowing).chosen;
  const bool selects = source.settings.has("columns") || source.settings.has("drop");
  if (request.matrices && result.shape.size() != 2 && !selects) return outline;
  Index width = row_width(result.shape) - std::ssize(source.settings.columns("drop"));
  if (source.settings.has("columns")) width = std::ssize(source.settings.columns("columns"));
  outline.shape = {row_count(result.shape), outline.columns ? outline.columns->count : width};
  return outline;
}

void check_extents(const Source& source, const Shape& shape) {
  if (shape[0] == 0 || shape[1] == 0) refuse("{}: has no {}", source.label(), shape[0] == 0 ? "rows" : "columns");
}

void check_missing_drop(const Settings& settings, const DenseRequest& request) {
  if (!settings.is("missing", "drop")) return;
  if (!request.drops_rows)
    settings.refuse_key("missing", "got drop, which is only for the data of a fit; expected error, mean or a number");
  settings.refuse_changed({"scale", "categorical"}, "cannot be combined with 'missing: drop'; remove one");
}

Dense read_afresh(const SourceContext& context, const Settings& settings, const DenseRequest& request) {
  const Source source(context.comm, settings);
  check_missing_drop(settings, request);
  Dense dense;
  if (source.kind == Source::Kind::generated) {
    dense = generate_source(context, source, request);
  } else if (source.is_text_table()) {
    dense = read_table_source(context.comm, source, request);
  } else if (source.is_columnar()) {
    dense = read_columnar_source(context.comm, source, request);
  } else if (source.format == "jsonl") {
    dense = read_json_source(context.comm, source, request);
  } else {
    dense = read_array_source(context, source, request);
  }
  if (dense.shape.empty()) dense.shape = dense.values.shape();
  if (!request.matrices) check_extents(source, dense.values.shape());
  dense.sharded = source.sharded;
  dense.values.column_names = dense.encoding.encoded_columns().names;
  if (dense.values.width() > 0) prepare_values(context.comm, source, request, dense);
  return dense;
}

}  // namespace

ArrayOutline ArrayOutline::one_per_row(Element of) const {
  return {{row_count(shape)}, of, exact, Columns{1}, may_have_keys};
}

const ArrayOutline& require_result(const Outlines& earlier, const std::string& name, const Settings& settings,
                                   std::string_view key) {
  if (earlier.contains(name)) return earlier.at(name);
  std::vector<std::string> names;
  for (const auto& entry : earlier) names.push_back(entry.first);
  settings.refuse_key(key,
                      fmt::format("no earlier stage has the result {}; {}", in_quotes(name), suggest(name, names)));
}

void check_rows_match(const Settings& stage, std::string_view key, const ArrayOutline& main,
                      const ArrayOutline& other) {
  if (!main.exact || !other.exact || (main.may_have_keys && other.may_have_keys)) return;
  if (row_count(main.shape) == row_count(other.shape)) return;
  stage.refuse_key(key, fmt::format("{} has {}, but {} has {}; give one for each", other.label,
                                    counted(row_count(other.shape), "row"), main.label, row_count(main.shape)));
}

double ArrayOutline::bytes() const {
  return static_cast<double>(row_count(shape)) * static_cast<double>(row_width(shape) * element.bytes);
}

Dense read_dense(const SourceContext& context, const Settings& settings, const DenseRequest& request) {
  const std::string how = fmt::format("{} {} {} {}", request.trained != nullptr, request.is_by_order,
                                      request.precision ? request.precision->name() : "", request.matrices);
  return read_once<Dense>(
      context, settings, how, [&] { return read_afresh(context, settings, request); },
      [](Dense& dense) { dense.values = dense.values.copy(); });
}

ArrayOutline outline_dense(const Communicator& comm, const Settings& settings, const Outlines& earlier,
                           const DenseRequest& request) {
  const Source source(comm, settings);
  check_missing_drop(settings, request);
  if (source.is_only_sparse()) {
    settings.refuse_key(
        "path", fmt::format("has the format {}, which is for {}kmeans and lsh; here a table or an array is needed{}",
                            source.format, source.format == "mtx" ? "determinant, " : "",
                            source.format == "sets" ? ", so if it is one add 'format: table'" : ""));
  }
  if (source.kind == Source::Kind::earlier_stage) return outline_earlier_result(source, earlier, request);
  if (source.is_text_table()) return outline_table_source(comm, source, request);
  if (source.is_columnar()) return outline_columnar_source(comm, source, request);
  if (source.format == "jsonl") return outline_json_source(comm, source, request);
  ArrayOutline outline = source.kind == Source::Kind::generated ? outline_generated_source(source)
                                                                : outline_array_source(comm, source, request);
  if (request.matrices) return outline;
  outline.shape = {row_count(outline.shape), row_width(outline.shape)};
  outline.label = source.label();
  outline.may_have_keys = source.format == "hdf5" || source.format == "h5ad";
  if (!outline.may_have_keys) outline.columns = Columns{outline.shape[1]};
  check_extents(source, outline.shape);
  return outline;
}

Element chosen_precision(const Source& source, const DenseRequest& request, Element natural) {
  if (!source.settings.has("precision")) return request.precision.value_or(natural);
  return source.settings.is("precision", "float32") ? element_of<float> : element_of<double>;
}

Array allocate_rows(const Communicator& comm, const Source& source, Element element, const Shape& shape, Range mine) {
  require_host_memory(comm, static_cast<double>(checked_bytes(source.label(), {mine.size(), shape[1]}, element.bytes)),
                      fmt::format("{}, of shape {},", source.label(), format_shape(shape)));
  Array values;
  comm.together([&] { values = Array::distributed(element, shape, mine); });
  return values;
}

void check_width(const std::string& label, Index columns) {
  if (columns > most_fields) refuse("{}: has {} columns, and a dense source may have {}", label, columns, most_fields);
}

std::optional<RequiredColumns> columns_of_model(const DenseRequest& request) {
  if (request.trained == nullptr) return std::nullopt;
  return RequiredColumns{request.trained->columns, "the model"};
}

bool keeps_missing(const Source& source, const DenseRequest& request) {
  if (source.settings.is("missing", "drop")) return true;
  const Encoding* const trained = request.trained;
  return request.is_by_order && !source.settings.given("missing") && !source.settings.is("scale", "unit") &&
         (trained == nullptr || (trained->fill.empty() && trained->scale_name() == "none"));
}

const char* get_missing_value_advice(const DenseRequest& request) {
  return request.drops_rows ? "correct it, or set 'missing: drop'" : "correct it, or set 'missing' to mean or a number";
}

bool fills_missing(const Source& source, const DenseRequest& request) {
  if (keeps_missing(source, request)) return true;
  if (source.settings.given("missing") || request.trained == nullptr) return !source.settings.is("missing", "error");
  return !request.trained->fill.empty();
}

}  // namespace quinkit
