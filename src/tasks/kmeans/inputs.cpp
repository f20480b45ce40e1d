#include "tasks/kmeans/inputs.hpp"

#include <set>

#include "core/error.hpp"
#include "core/memory.hpp"
#include "core/runtime.hpp"
#include "core/text.hpp"
#include "core/unicode.hpp"
#include "io/source/join.hpp"
#include "tasks/kmeans/budget.hpp"
#include "tasks/kmeans/checks.hpp"
#include "tasks/kmeans/pca2d.hpp"
#include "tasks/solver_task.hpp"

namespace quinkit::kmeans {
namespace {

Metric metric_of(const StoredStage& model) {
  std::string name;
  model.with_array("centroids", [&](const StoredArray& centroids) { name = centroids.metric(); });
  if (name.empty()) name = value_in(model.settings(), "metric");  // format version 1 kept only the key
  return name == "cosine" ? Metric::cosine : Metric::euclidean;
}

/// Scaled to variance 1, a category of a twentieth of the rows sets them 4.6 apart from the others.
void warn_of_rare_categories(const Communicator& comm, const Dense& data) {
  const Encoding& encoding = data.encoding;
  const std::vector<Index> one_hot = encoding.one_hot_columns();
  if (one_hot.empty() || encoding.scale_name() != "standard") return;
  const Index rarest = *std::ranges::min_element(one_hot, {}, [&](Index column) { return encoding.mean[column]; });
  if (encoding.mean[rarest] >= 0.05) return;
  comm.warn(
      fmt::format("{}: 'scale: standard' sets the {:.2g}% of rows with {} apart by {:.0f} deviations, so such a rare "
                  "category may decide the clusters; 'scale: numbers' leaves categories at 0 and 1",
                  data.files.front(), 100 * encoding.mean[rarest], in_quotes(data.values.column_names[rarest]),
                  1 / encoding.deviation[rarest]));
}

class Reader {
 public:
  Reader(const SourceContext& context, const Settings& settings)
      : context_(context),
        comm_(context.comm),
        settings_(settings),
        budget_(context),
        inputs_{options_of(settings, context.seed)} {}

  Inputs read() {
    settings_.has("model") ? read_for_model() : read_for_training();
    if (settings_.has("weights")) read_weights();
    Options& options = inputs_.options;
    const std::string& wanted = context_.trial_result;
    if (!wanted.empty() && wanted != "silhouette") options.silhouette_rows = 0;
    if (const std::optional<SparseData>& sparse = inputs_.sparse) {
      budget_.check_sparse(settings_, options,
                           {inputs_.rows().rows().size(), sparse->features, sparse->precision().bytes},
                           sparse->entries);
    } else {
      if (wanted.empty()) options.sample = std::min(plotted_rows, sample_values / inputs_.data.values.width());
      plan_dense_memory();
    }
    return std::move(inputs_);
  }

 private:
  void read_dense_rows(DenseRequest request) {
    check_dense_keys(settings_.map("data"));
    Streaming streaming;
    if (context_.run != nullptr) {
      streaming.fit_of = [&](Index rows, Index columns, Index value_bytes, Index stored_bytes) {
        return budget_.fit_of(inputs_.options, {rows, columns, value_bytes, stored_bytes});
      };
      streaming.scratch = context_.run->scratch;
      request.streaming = &streaming;
    }
    request.to_gpu = true;
    inputs_.data = read_dense(context_, settings_.map("data"), request);
  }

  void read_for_model() {
    const StageRecord record = find_saved_stage(context_, settings_.map("model"));
    check_model(settings_, record);
    Array centroids;
    Encoding trained;
    std::optional<FeatureEncoding> features;
    Metric metric{};
    comm_.together([&] {
      const StoredStage model(record);
      centroids = model.read("centroids");
      metric = metric_of(model);
      trained = Encoding::load(model, "centroids", "data", {centroids.width(), centroids.column_names});
      if (FeatureEncoding::is_in(model)) features = FeatureEncoding::load(model);
      if (model.has("top_terms")) inputs_.top_terms = model.read("top_terms");
    });
    if (settings_.given("metric") && inputs_.options.metric != metric)
      settings_.refuse_key("metric", "is not the one that the model was trained with; remove this key");
    inputs_.options.k = centroids.total_rows();
    inputs_.options.metric = metric;
    Model<double>& model =
        inputs_.model.emplace(Model<double>{metric, centroids.total_rows(), centroids.width(), as_doubles(centroids)});
    if (features && takes_sparse_rows(comm_, settings_, &*features)) {
      model.features = features->features;
      inputs_.sparse = read_sparse_data(context_, settings_.map("data"), &*features, centroids.element());
      return;
    }
    if (features && (features->width != centroids.width() || !features->weights.empty()))
      settings_.refuse_key(
          "data",
          fmt::format("is dense, and the model is of sparse rows of {}; give rows of that kind", features->kind));
    read_dense_rows({.trained = &trained, .precision = centroids.element()});
    if (inputs_.data.values.width() != centroids.width())
      settings_.refuse_key("data", "must be a table, since the model has categorical columns");
  }

  void read_for_training() {
    Options& options = inputs_.options;
    const bool has_start = settings_.is_map("init");
    if (has_start && !settings_.has("k"))  // for the plan of memory
      options.k = outline_dense(comm_, settings_.map("init"), *context_.outlines).shape.front();
    if (takes_sparse_rows(comm_, settings_, nullptr)) {
      inputs_.sparse = read_sparse_data(context_, settings_.map("data"), nullptr, std::nullopt);
    } else {
      read_dense_rows({});
      warn_of_rare_categories(comm_, inputs_.data);
    }
    if (has_start) {
      const Array& start =
          inputs_.initial.emplace(read_dense(context_, settings_.map("init"), {.precision = inputs_.precision()}))
              .values;
      if (!settings_.has("k")) options.k = start.total_rows();
      check_order_of_start(start.column_names);
      if (const std::optional<SparseData>& sparse = inputs_.sparse;
          sparse && sparse->features_of_start(start.width()).empty()) {
        settings_.refuse_key("init", fmt::format("has {}, but the data has {}", counted(start.width(), "column"),
                                                 counted(std::ssize(sparse->encoding.features), "feature")));
      }
    }
    blaming_keys(settings_, [&] { check_cluster_count(options.k, inputs_.rows().total_rows(), options.fit_rows); });
  }

  /// A start's columns count by position, so a name that the data has in another place shows a mistake.
  void check_order_of_start(const std::vector<std::string>& names) const {
    const std::vector<std::string>& wanted = inputs_.data.values.column_names;
    if (names.size() != wanted.size()) return;
    std::set<std::string> known;
    for (const std::string& name : wanted) known.insert(folded_name(name));
    for (std::size_t at = 0; at < names.size(); ++at) {
      const std::string name = folded_name(names[at]);
      if (name.empty() || name == folded_name(wanted[at]) || !known.contains(name)) continue;
      settings_.refuse_key("init", fmt::format("has the column {} where the data has {}; order them with 'columns'",
                                               in_quotes(names[at]), in_quotes(wanted[at])));
    }
  }

  void read_weights() {
    const Element precision = inputs_.precision();
    const Dense weights = read_dense(context_, settings_.map("weights"), {.precision = precision});
    check_weight_columns(settings_, weights.values.width());
    if (weights.values.element() != precision)
      settings_.map("weights").refuse_key("precision", "must be that of the data; remove this key");
    comm_.together([&] {
      const std::vector<double> values = as_doubles(weights.values);
      const auto bad =
          std::find_if(values.begin(), values.end(), [](double weight) { return weight < 0 || weight > 1e30; });
      if (bad == values.end()) return;
      refuse("{}: the weight {} is negative or above 1e30; mend it",
             weights.place_of(weights.values.rows().begin + (bad - values.begin())), *bad);
    });
    inputs_.weights.emplace(weights).values = rows_matching(comm_, inputs_.origin(), inputs_.rows().rows(), weights);
  }

  void plan_dense_memory() {
    Dense& data = inputs_.data;
    const Options& options = inputs_.options;
    const RowsSize size{data.values.rows().size(), data.values.width(), data.values.element().bytes};
    const bool is_to_upload = has_gpu() && data.memory == Memory::host;
    if (is_to_upload && !data.stream && comm_.any(!budget_.fit_of(options, size).on_gpu)) {
      data.stream = RowStream::over(data.values, Stored::wide, data.values.element());
      data.values = data.values.without_values();
    }
    const std::string what =
        fmt::format("{}, with shape {} and k = {},", settings_.where(), format_shape(data.values.shape()), options.k);
    if (data.stream) {
      inputs_.streaming_bytes = budget_.for_stream(options, *data.stream, what);
    } else {
      require_device_memory(comm_, (is_to_upload ? size.stored() : 0) + working_bytes(options, size), what);
    }
  }

  const SourceContext& context_;
  const Communicator& comm_;
  const Settings& settings_;
  Budget budget_;
  Inputs inputs_;
};

}  // namespace

bool takes_sparse_rows(const Communicator& comm, const Settings& settings, const FeatureEncoding* model) {
  const Settings data = settings.map("data");
  const bool wants_dense = settings.has("model") ? model == nullptr : settings.truth("covariances");
  if (!wants_dense) return is_sparse(comm, data, model);
  if (!Source(comm, data).is_only_sparse()) return false;
  if (!settings.has("model")) settings.refuse_key("covariances", "is not for sparse rows; remove it");
  settings.refuse_key("data",
                      "has sparse rows, and the model is of dense ones; give rows of the kind that it was trained on");
}

Inputs read_inputs(const SourceContext& context, const Settings& settings) { return Reader(context, settings).read(); }

}  // namespace quinkit::kmeans
