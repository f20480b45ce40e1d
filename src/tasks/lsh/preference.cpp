#include "tasks/lsh/preference.hpp"

#include "core/error.hpp"

namespace quinkit::lsh {
namespace {

const std::string by_field = "highest ";

std::vector<double> joined(const auto& pieces) {
  std::vector<double> all;
  for (const auto& piece : pieces) all.insert(all.end(), piece.second.begin(), piece.second.end());
  return all;
}

std::vector<double> read_from_documents(const DocumentReader& reader, Digest::Priority priority) {
  std::map<FilePlace, std::vector<double>> pieces;
  std::mutex mutex;
  reader.read_share([&](FilePlace place, const Documents& documents, int) {
    std::vector<double> own;
    documents([&](const Document& document) { own.push_back(priority_of(document, priority)); });
    const std::lock_guard lock(mutex);
    pieces[place] = std::move(own);
  });
  return joined(pieces);
}

std::vector<double> read_from_json(const Communicator& comm, const Source& source, const std::string& field) {
  const auto parse = [&](Index, std::string_view text, Index& lines_done, int) {
    std::vector<double> own;
    for (JsonLine json; !text.empty(); ++lines_done) {
      const std::string_view line = take_line(text);
      if (trim(line).empty()) continue;
      json.parse(line);
      own.push_back(json.number(field, "prefer"));
    }
    return own;
  };
  return joined(LineFiles(comm, source.paths, source.encoding).map_pieces<std::vector<double>>(comm, parse));
}

std::vector<double> read_column(const SourceContext& context, Settings table, const std::string& column) {
  for (const char* key : {"columns", "drop", "key", "categorical", "missing", "scale", "precision", "field"})
    table = table.without(key);
  Node node = table.node();
  for (const auto& [key, text] : TextMap{{"columns", column}, {"missing", "-1e308"}, {"precision", "float64"}})
    node.children.push_back(
        {.form = Node::Form::scalar, .name = key, .text = text, .quoted = true, .origin = node.origin});
  const Array values = read_dense({context.comm}, Settings(node, table.keys(), table.where())).values;
  if (values.width() != 1)
    table.refuse_key("", fmt::format("{} must be one number in each row, for 'prefer'", in_quotes(column)));
  return values.to_vector<double>();
}

}  // namespace

Preference Preference::of(const Settings& stage, const std::string& inherited) {
  if (stage.is_map("prefer")) return {by_field + stage.map("prefer").text("highest")};
  return {stage.given("prefer") || inherited.empty() ? stage.text("prefer") : inherited};
}

std::string Preference::field() const { return rule.starts_with(by_field) ? rule.substr(by_field.size()) : ""; }

Digest::Priority Preference::in_documents() const {
  return !reads_rows()       ? Digest::Priority::none
         : rule == "longest" ? Digest::Priority::length
                             : Digest::Priority::field;
}

void check_preference(const Settings& stage, const Preference& preference, const Source& source, Content content) {
  if (preference.rule == "longest" && content == Content::dense_rows && treatment_for(stage).has_values)
    stage.refuse_key("prefer", "longest is for documents and sets; for a table name a column, as {highest: NAME}");
  if (preference.rule.starts_with(by_field) && preference.field().empty()) stage.refuse_key("prefer", "needs a name");
  if (!preference.field().empty() && source.format != "jsonl" && !source.is_columnar() && !source.is_text_table())
    stage.refuse_key("prefer", "highest needs a source with named fields: JSON Lines, Parquet, Arrow or a table");
}

std::vector<double> read_priorities(const SourceContext& context, const Settings& stage, const Preference& preference,
                                    const Collection& rows) {
  const Source source(context.comm, stage.map("data"));
  const Treatment& treatment = rows.treatment;
  if (treatment.shingling) {
    const SparseRequest request{.shingling = treatment.shingling, .reading = treatment.reading};
    return read_from_documents(DocumentReader(context, source, request, preference.field()), preference.in_documents());
  }
  if (!preference.field().empty()) {
    return source.format == "jsonl" ? read_from_json(context.comm, source, preference.field())
                                    : read_column(context, source.settings, preference.field());
  }
  if (!rows.sizes) stage.refuse_key("prefer", "longest is for documents and sets");
  return as_doubles(rows.sizes.value_or(Array()));
}

}  // namespace quinkit::lsh
