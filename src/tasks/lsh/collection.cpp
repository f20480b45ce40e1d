#include "tasks/lsh/collection.hpp"

#include "core/error.hpp"
#include "core/hash.hpp"
#include "core/text.hpp"
#include "io/source/columnar_shards.hpp"
#include "tasks/solver_task.hpp"

namespace quinkit::lsh {
namespace {

/// A table of zeros and ones stands for the sets of its columns.
void take_as_sets(const Communicator& comm, const Dense& dense, Collection& collection) {
  const Array& table = dense.values;
  const Array sizes = Array::distributed(element_of<Index>, {table.total_rows()}, table.rows());
  std::vector<std::int32_t> features;
  comm.together([&] {
    with_real(table.element(), [&](auto zero) {
      for (Index row = 0; row < table.rows().size(); ++row) {
        const std::size_t before = features.size();
        for (std::int32_t column = 0; column < table.width(); ++column) {
          const auto value = table.data<decltype(zero)>()[row * table.width() + column];
          if (value == 1) features.push_back(column);
          if (value == 0 || value == 1) continue;
          refuse(
              "{}: has the value {}, and metric: jaccard takes only 0 and 1 from a table; set 'metric: cosine' or "
              "'euclidean', or "
              "for a file of sets or documents name its 'format'",
              dense.place_of(table.rows().begin + row), value);
        }
        sizes.data<Index>()[row] = static_cast<Index>(features.size() - before);
      }
    });
  });
  collection.sizes = sizes;
  collection.features = Array::in_rank_order(comm, element_of<std::int32_t>, {std::ssize(features)});
  std::ranges::copy(features, collection.features->data<std::int32_t>());
}

/// Sparse rows are compared by column index. Stores a hash of the column names of `source` in `reading`, and rejects
/// names that differ from those of the rows that were read as `data_reading` describes.
void check_column_names(const Communicator& comm, const Source& source, const TextMap& data_reading, TextMap& reading) {
  const std::vector<std::string> names = matrix_columns(comm, source).value().columns.names;
  if (names.empty()) return;
  const std::string& hash = reading["column_names_hash"] = fmt::format("{:016x}", hash_text(join(names, "\n")));
  if (const std::string expected = value_in(data_reading, "column_names_hash"); !expected.empty() && expected != hash) {
    source.settings.refuse_key(
        "path",
        fmt::format("the column names of {} differ from the data's; expected the same columns in the same order",
                    source.label()));
  }
}

void check_same_kind(const Source& source, Content content, const Treatment& like) {
  const auto kind_of = [](bool is_dense, bool has_documents) {
    return std::string_view(is_dense ? "a table or an array" : has_documents ? "documents" : "rows of features");
  };
  const std::string_view own = kind_of(content == Content::dense_rows, content == Content::documents);
  const std::string_view wanted = kind_of(like.encoding.has_value(), like.shingling.has_value());
  if (own == wanted) return;
  source.settings.refuse_key(
      "", fmt::format("is read as {}, but the data as {}; name its 'format', or convert it", own, wanted));
}

}  // namespace

neighbors::Data Collection::hand_over_rows() {
  const bool is_float = values && values->element() == element_of<float>;
  if (!sizes || !features) {
    if (is_float) return hand_over<float>(values.value(), origin);
    return hand_over<double>(values.value(), origin);
  }
  return hand_over(*sizes, *features, values, origin);
}

Content content_like(const Communicator& comm, const Source& source, const Treatment& wanted, bool is_settled) {
  TextMap precedent = wanted.encoding ? wanted.encoding->reading : wanted.reading;
  if (wanted.encoding) precedent.try_emplace("field");  // a table's, so no column holds documents
  const Content content = content_of(comm, source, wanted.has_values, precedent);
  if (is_settled) check_same_kind(source, content, wanted);
  if (wanted.is_euclidean && content != Content::dense_rows)
    source.settings.refuse_key(
        "", "has sparse rows or documents, and metric: euclidean takes tables and arrays; use cosine");
  return content;
}

Treatment treatment_for(const Settings& stage) {
  return {stage.is("metric", "cosine") || stage.is("metric", "euclidean"), stage.is("metric", "euclidean")};
}

Collection read_collection(const SourceContext& context, const Settings& settings, const Treatment& wanted,
                           bool is_settled) {
  const Source source(context.comm, settings);
  const bool has_values = wanted.has_values;
  const Content content = content_like(context.comm, source, wanted, is_settled);
  Collection collection{.treatment = wanted};
  Treatment& treatment = collection.treatment;
  if (content != Content::dense_rows) {
    Sparse sparse =
        read_sparse(context, source, {has_values, treatment.shingling, treatment.precision, treatment.reading});
    if (source.format == "h5ad") check_column_names(context.comm, source, treatment.reading, sparse.reading);
    treatment.shingling = sparse.shingling;
    treatment.reading = sparse.reading;
    collection = {static_cast<const RowOrigin&>(sparse), treatment, sparse.sizes, sparse.features, sparse.values};
  } else {
    const Dense dense =
        read_dense(context, settings, {treatment.encoding ? &*treatment.encoding : nullptr, treatment.precision});
    if (treatment.encoding && dense.values.width() != treatment.encoding->encoded_columns().count)
      settings.refuse_key("", "must be a table, since the data has categorical columns");
    treatment.encoding = dense.encoding;
    collection.origin = static_cast<const RowOrigin&>(dense);
    if (has_values) {
      collection.values = dense.values;
    } else {
      take_as_sets(context.comm, dense, collection);
    }
  }
  if (collection.values) {
    if (treatment.precision && treatment.precision != collection.values->element())
      settings.refuse_key("precision", "must be that of the data; remove this key");
    treatment.precision = collection.values->element();
  }
  return collection;
}

SparseOutline outline_collection(const Communicator& comm, const Settings& settings, const Outlines& earlier,
                                 bool has_values, bool is_queries) {
  const Source source(comm, settings);
  // Such queries may take their field from the data, which only its stage knows.
  if (is_queries && source.is_columnar() && !settings.has("field"))
    return {ColumnarShards(comm, source).offsets().back(), 0, 8, true};
  if (content_of(comm, source, has_values, {}) != Content::dense_rows)
    return outline_sparse(comm, source, {.values = has_values, .is_compared = is_queries});
  const Encoding unknown;  // an outline only asks whether there is one
  try {
    const ArrayOutline dense = outline_dense(comm, settings, earlier, {is_queries ? &unknown : nullptr});
    return {dense.shape[0], dense.shape[0] * dense.shape[1], dense.element.bytes, dense.may_be_wider};
  } catch (const InputError& error) {
    if (source.format != "table" || settings.has("format") || plain_extension(source.paths.front()) != "txt") throw;
    refuse("{}. A .txt file is read as a table; for one document or set a line, add 'format: text' or 'format: sets'",
           error.what());
  }
}

}  // namespace quinkit::lsh
