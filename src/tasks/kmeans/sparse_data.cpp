#include "tasks/kmeans/sparse_data.hpp"

#include <numeric>

#include "core/error.hpp"
#include "core/text.hpp"
#include "core/threads.hpp"
#include "io/sparse/weighting.hpp"

namespace quinkit::kmeans {
namespace {

/// A matrix keeps its columns in the results unless more than so many are empty.
constexpr Index most_empty_columns = 1 << 16;

std::vector<std::uint64_t> numbers_in(Range range) {
  std::vector<std::uint64_t> numbers(range.size());
  std::ranges::iota(numbers, range.begin);
  return numbers;
}

std::string kind_of_features(const Source& source) {
  if (source.may_have_documents()) return "shingles";
  return source.format == "libsvm" ? "libsvm indices" : source.format == "sets" ? "items" : "columns";
}

void check_against_model(const Source& source, const std::optional<MatrixColumns>& matrix,
                         const FeatureEncoding& model) {
  const Settings& settings = source.settings;
  if (kind_of_features(source) != model.kind) {
    settings.refuse_key("", fmt::format("has {} for features, and the model has {}; give rows of the kind that it was "
                                        "trained on",
                                        kind_of_features(source), model.kind));
  }
  if (settings.given("tfidf") && settings.truth("tfidf") == model.weights.empty())
    settings.refuse_key("tfidf", "is not as the model was trained; remove this key");
  if (settings.has("max_features")) settings.refuse_key("max_features", "has no use beside 'model'; remove it");
  if (!matrix) return;
  if (matrix->columns.count != model.width)
    refuse("{}: has {}, but the model has {}", source.label(), counted(matrix->columns.count, "column"), model.width);
  for (std::size_t at = 0; at < model.names.size() && !matrix->columns.names.empty(); ++at) {
    const std::string& name = matrix->columns.names.at(model.features[at]);
    if (name == model.names[at]) continue;
    refuse("{}: column {} is {}, where the model has {}; put the columns in the model's order", source.label(),
           model.features[at], in_quotes(name), in_quotes(model.names[at]));
  }
}

SparseRequest request_for(const Source& source, const std::optional<MatrixColumns>& matrix,
                          const FeatureEncoding* model) {
  SparseRequest request{.values = true};
  request.precision = matrix ? matrix->precision : source.format == "libsvm" ? element_of<double> : element_of<float>;
  if (model != nullptr) {
    request.shingling = model->shingling;
    request.reading = model->reading;
  } else if (source.may_have_documents() && !source.settings.has("shingle") &&
             !source.settings.is("shingle_unit", "char")) {
    request.shingling.emplace(shingling_of(source, {})).length = 1;
  }
  return request;
}

void count_from_zero(Sparse& rows, Index first_feature) {
  if (first_feature == 0) return;
  rows.features = rows.features.copy();  // a cache may share them
  for (std::uint32_t& feature : rows.features.values<std::uint32_t>()) feature -= first_feature;
}

/// As scikit-learn has it, the indices of libsvm count from 1 unless one is 0.
Range columns_of(const FeatureEncoding& encoding) {
  if (encoding.kind == "columns") return {0, encoding.width};
  if (encoding.kind != "libsvm indices" || encoding.features.empty() || encoding.features.back() >> 32 != 0) return {};
  return {encoding.features.front() == 0 ? 0 : 1, static_cast<Index>(encoding.features.back()) + 1};
}

void learn_encoding(const Communicator& comm, const Settings& source, const std::optional<MatrixColumns>& matrix,
                    SparseData& data) {
  FeatureEncoding& encoding = data.encoding;
  std::vector<FeatureCount> counts = count_features(comm, data.rows.features);
  const Index most = source.optional_integer("max_features").value_or(std::ssize(counts));
  const bool drops = most < std::ssize(counts);
  if (drops) counts = commonest(std::move(counts), most);
  encoding.features = features_of(counts);
  encoding.is_closed = drops || encoding.shingling;
  if (drops) keep_features(comm, Vocabulary(encoding.features), data.rows);
  data.features = std::ssize(counts);
  data.columns = drops ? Range() : columns_of(encoding);
  if (data.columns.size() > 0 && data.columns.size() - data.features <= most_empty_columns)
    encoding.features = numbers_in(data.columns);
  if (matrix && !matrix->columns.names.empty()) {
    for (const std::uint64_t feature : encoding.features) encoding.names.push_back(matrix->columns.names.at(feature));
  }
  if (!source.truth("tfidf")) return;
  const Index rows = data.rows.sizes.total_rows();
  encoding.weights.assign(encoding.features.size() + 1, inverse_document_frequency(0, rows));
  for (const auto& [feature, count] : counts) {
    encoding.weights[std::ranges::lower_bound(encoding.features, feature) - encoding.features.begin()] =
        inverse_document_frequency(count, rows);
  }
}

void follow_model(const Communicator& comm, SparseData& data) {
  const Vocabulary known(data.encoding.features);
  data.features = known.size();
  if (data.encoding.is_closed) return keep_features(comm, known, data.rows);
  for (const FeatureCount& each : count_features(comm, data.rows.features))
    data.features += known.find(each.feature) < 0 ? 1 : 0;
}

}  // namespace

FeatureEncoding FeatureEncoding::load(const StoredStage& stage) {
  FeatureEncoding encoding{.features = stage.read("features").to_vector<std::uint64_t>()};
  stage.with_array("centroids", [&](const StoredArray& centroids) {
    encoding.names = centroids.column_names();
    encoding.reading = centroids.reading();
  });
  if (stage.has("encoding/idf")) encoding.weights = stage.read("encoding/idf").to_vector<double>();
  const TextMap& facts = encoding.reading;
  encoding.kind = value_in(facts, "features");
  encoding.is_closed = facts.contains("closed");
  if (facts.contains("width")) encoding.width = std::stol(facts.at("width"));
  if (facts.contains("shingle")) {
    encoding.shingling = {.length = std::stol(facts.at("shingle")),
                          .of_characters = facts.contains("of_characters"),
                          .lowercase = facts.contains("lowercase"),
                          .normalize = facts.contains("normalize"),
                          .normalize_digits = facts.contains("normalize_digits")};
  }
  return encoding;
}

void FeatureEncoding::add(const std::vector<std::uint64_t>& more) {
  const Vocabulary before(features);
  features.clear();
  std::ranges::set_union(before.features(), more, std::back_inserter(features));
  if (before.size() == std::ssize(features)) return;
  names.clear();
  if (weights.empty()) return;
  const std::vector<double> known = std::exchange(weights, {});
  for (const std::uint64_t feature : features)
    weights.push_back(before.find(feature) >= 0 ? known[before.find(feature)] : known.back());
  weights.push_back(known.back());
}

void FeatureEncoding::save(Arrays& results) const {
  results["features"] = Array::of(features);
  if (!weights.empty()) results["encoding/idf"] = Array::of(weights);
  TextMap& facts = results.at("centroids").reading = reading;
  facts["features"] = kind;
  if (is_closed) facts["closed"] = "true";
  if (width > 0) facts["width"] = std::to_string(width);
  if (!shingling) return;
  facts["shingle"] = std::to_string(shingling->length);
  if (shingling->of_characters) facts["of_characters"] = "true";
  if (shingling->lowercase) facts["lowercase"] = "true";
  if (shingling->normalize) facts["normalize"] = "true";
  if (shingling->normalize_digits) facts["normalize_digits"] = "true";
}

std::vector<std::uint64_t> SparseData::features_of_start(Index width) const {
  if (width == std::ssize(encoding.features)) return encoding.features;
  // A libsvm file does not show the columns after its last.
  const bool fits =
      encoding.kind == "columns" ? width == columns.size() : columns.size() > 0 && width >= columns.size();
  return fits ? numbers_in({columns.begin, columns.begin + width}) : std::vector<std::uint64_t>();
}

template <class T>
Model<T> SparseData::start_of(std::vector<T> centroids, Index width) {
  const std::vector<std::uint64_t> all = features_of_start(width);
  std::vector<std::uint8_t> is_used(width);
  is_used[std::ranges::lower_bound(all, encoding.features.front()) - all.begin()] = 1;  // a model needs a column
  Model<T> model{.k = std::ssize(centroids) / width};
  for (Index row = 0; row < model.k; ++row) {
    for (Index column = 0; column < width; ++column) is_used[column] |= centroids[row * width + column] != 0 ? 1 : 0;
  }
  std::vector<Index> used;
  for (Index column = 0; column < width; ++column) {
    if (is_used[column] == 0) continue;
    used.push_back(column);
    model.features.push_back(all[column]);
  }
  model.columns = std::ssize(used);
  auto into = centroids.begin();
  for (Index row = 0; row < model.k; ++row) {
    for (const Index column : used) *into++ = centroids[row * width + column];
  }
  centroids.erase(into, centroids.end());
  model.centroids = std::move(centroids);
  encoding.add(model.features);
  return model;
}

template Model<float> SparseData::start_of(std::vector<float>, Index);
template Model<double> SparseData::start_of(std::vector<double>, Index);

bool is_sparse(const Communicator& comm, const Settings& source, const FeatureEncoding* model) {
  const Source files(comm, source);
  // A table that happens to have a column of text is not taken for documents.
  const auto is_given = [&](const char* key) { return source.given(key); };
  if (files.is_columnar() && model == nullptr &&
      std::ranges::none_of(
          std::array{"field", "tfidf", "max_features", "shingle", "shingle_unit", "lowercase", "normalize"}, is_given))
    return false;
  return content_of(comm, files, true, model != nullptr ? model->reading : TextMap()) != Content::dense_rows;
}

SparseData read_sparse_data(const SourceContext& context, const Settings& source, const FeatureEncoding* model,
                            std::optional<Element> precision) {
  const Communicator& comm = context.comm;
  const Source files(comm, source);
  const std::optional<MatrixColumns> matrix = matrix_columns(comm, files);
  if (model != nullptr) check_against_model(files, matrix, *model);
  SparseRequest request = request_for(files, matrix, model);
  if (precision) request.precision = precision;
  SparseData data{read_sparse(context, files, request)};
  if (matrix) count_from_zero(data.rows, matrix->first_feature);
  if (model != nullptr) {
    data.encoding = *model;
    follow_model(comm, data);
  } else {
    data.encoding = {.kind = kind_of_features(files),
                     .width = matrix ? matrix->columns.count : 0,
                     .shingling = data.rows.shingling,
                     .reading = data.rows.reading};
    learn_encoding(comm, source, matrix, data);
    if (data.rows.shingling) data.documents = std::make_shared<DocumentReader>(context, files, request);
  }
  if (!data.encoding.weights.empty())
    comm.together([&] { weigh_rows(Vocabulary(data.encoding.features), data.encoding.weights, data.rows); });
  data.entries = data.rows.features.rows().size();
  return data;
}

template <class T>
Array centroids_in(const FeatureEncoding& encoding, const Model<T>& model) {
  const std::size_t width = encoding.features.size();
  Array centroids = Array::whole(element_of<T>, {model.k, std::ssize(encoding.features)});
  centroids.column_names = encoding.names;
  for_each_block("quinkit::kmeans::spread_centroids", model.k, 1, [&](Range one, int) {
    const Index cluster = one.begin;
    const T* own = &model.centroids[cluster * model.columns];
    auto next = model.features.begin();
    for (std::size_t column = 0; column < width; ++column) {
      const bool has_it = next != model.features.end() && *next == encoding.features[column];
      centroids.data<T>()[cluster * width + column] = has_it ? *own++ : 0;
      next += has_it ? 1 : 0;
    }
  });
  return centroids;
}

template Array centroids_in(const FeatureEncoding&, const Model<float>&);
template Array centroids_in(const FeatureEncoding&, const Model<double>&);

}  // namespace quinkit::kmeans
