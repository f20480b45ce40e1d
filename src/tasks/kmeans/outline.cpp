#include "core/text.hpp"
#include "solvers/kmeans/memory_plan.hpp"
#include "tasks/kmeans/checks.hpp"
#include "tasks/kmeans/inputs.hpp"
#include "tasks/solver_task.hpp"

namespace quinkit::kmeans {
namespace {

void check_keys(const Settings& settings) {
  if (settings.has("model")) {
    settings.refuse_changed({"k", "init", "restarts", "max_iterations", "tolerance", "empty", "fit_rows"},
                            "has no use beside 'model', which only labels rows; remove it");
  } else if (!settings.has("k") && !settings.is_map("init")) {
    settings.refuse_key("", "the key 'k' is missing; give the number of clusters, or a 'model' to label rows with");
  }
}

/// What is known of a model before its stage has run.
struct ModelOutline {
  Index clusters = 0;
  /// Set if it is of sparse rows, and empty unless it is in a file.
  std::optional<FeatureEncoding> encoding;
  bool has_profiles = true;
};

ModelOutline outline_model(const OutlineContext& context, const Settings& settings) {
  const Settings model = settings.map("model");
  ModelOutline outline;
  if (!model.has("path")) {
    const auto found = context.earlier.find(model.text("stage") + "/centroids");
    if (found == context.earlier.end())
      model.refuse_key("stage", "names no earlier k-means stage; for one in a result file add 'path'");
    if (context.earlier.contains(model.text("stage") + "/features")) outline.encoding.emplace();
    outline.clusters = found->second.shape.front();
    outline.has_profiles = context.earlier.contains(model.text("stage") + "/profiles");
    return outline;
  }
  const StageRecord record = find_saved_stage({context.comm}, model);
  check_model(settings, record);
  context.comm.together([&] {
    const StoredStage stage(record);
    stage.with_array("centroids", [&](const StoredArray& array) {
      outline.clusters = array.total_rows();
      outline.has_profiles = array.metric() != "cosine";
    });
    if (FeatureEncoding::is_in(stage)) outline.encoding = FeatureEncoding::load(stage);
  });
  return outline;
}

/// How many features occur shows only when all rows are read.
TaskOutline outline_sparse_rows(const OutlineContext& context, const Settings& settings, const ModelOutline& model,
                                ArrayOutline& data) {
  if (settings.truth("covariances")) settings.refuse_key("covariances", "is not for sparse rows; remove it");
  const Source source(context.comm, settings.map("data"));
  SparseRequest request{.values = true, .is_compared = settings.has("model")};
  if (model.encoding) request.reading = model.encoding->reading;
  const SparseOutline rows = outline_sparse(context.comm, source, request);
  data = {.shape = {rows.rows, 1}, .element = element_of<double>, .exact = false, .label = source.label()};
  TaskOutline outline{{{"features", {{1}, element_of<Index>, false, Columns{1}, false}}},
                      static_cast<double>(divide_up(rows.entries, context.ranks) * (2 * rows.bytes)),
                      true};
  if (source.may_have_documents()) outline.results["top_terms"] = {{1, 10}, {Element::Kind::text, 1}, false};
  return outline;
}

TaskOutline outline_dense_rows(const OutlineContext& context, const Options& options, const ArrayOutline& data) {
  const RowsSize size{divide_up(data.shape[0], context.ranks), data.shape[1], data.element.bytes,
                      bytes_of(data.stored, data.element)};
  const double stored = static_cast<double>(data.shape[0]) * static_cast<double>(size.columns * size.stored_bytes);
  return {{}, size.stored() + working_bytes(options, size), data.may_be_wider, data.is_plain ? 0 : stored, true};
}

}  // namespace

TaskOutline outline(const OutlineContext& context, const Settings& settings) {
  check_keys(settings);
  const Encoding unknown;  // an outline only asks whether there is one
  const auto outline_of = [&](const char* key) {
    return outline_dense(context.comm, settings.map(key), context.earlier,
                         {settings.has("model") ? &unknown : nullptr});
  };
  const ModelOutline model = settings.has("model") ? outline_model(context, settings) : ModelOutline();
  const bool sparse = takes_sparse_rows(context.comm, settings, model.encoding ? &*model.encoding : nullptr);
  ArrayOutline data;
  TaskOutline outline;
  if (sparse) {
    outline = outline_sparse_rows(context, settings, model, data);
  } else {
    check_dense_keys(settings.map("data"));
    data = outline_of("data");
  }
  const Index columns = data.shape[1];
  Options options = options_of(settings, 0);
  Index& clusters = options.k;
  if (settings.has("model")) {
    clusters = model.clusters;
  } else if (settings.is_map("init")) {
    const ArrayOutline start = outline_of("init");
    if (!settings.has("k")) clusters = start.shape[0];
    if (data.exact && start.exact) blaming_keys(settings, [&] { check_start(start.shape, {clusters, columns}); });
  }
  if (!settings.has("model"))
    blaming_keys(settings,
                 [&] { check_cluster_count(clusters, data.exact ? data.shape[0] : clusters, options.fit_rows); });
  if (settings.has("weights")) {
    const ArrayOutline weights = outline_of("weights");
    check_weight_columns(settings, weights.shape[1]);
    check_rows_match(settings, "weights", data, weights);
  }
  if (!sparse) outline = outline_dense_rows(context, options, data);

  const Element whole = element_of<Index>;
  const Element real = element_of<double>;
  const std::optional<Columns> known = settings.has("model") ? std::nullopt : data.columns;
  const bool is_exact = settings.has("k") && (known || data.exact);
  Outlines& results = outline.results;
  results.merge(Outlines{{"centroids", {{clusters, columns}, data.element, is_exact, known, false}},
                         {"labels", data.one_per_row(element_of<Label>)},
                         {"distances", data.one_per_row(data.element)},
                         {"sizes", {{clusters}, whole, settings.has("k"), Columns{1}, false}},
                         {"inertia", {{}, real}},
                         {"iterations", {{}, whole}},
                         {"history/inertia", {{settings.integer("max_iterations")}, real, false}},
                         {"restarts/inertia", {{settings.integer("restarts")}, real, false}}});
  if (model.has_profiles && options.metric == Metric::euclidean && !settings.map("data").is("scale", "unit") &&
      !settings.map("data").truth("tfidf") && !results.contains("top_terms"))
    results["profiles"] = results["centroids"];
  if (settings.truth("scores"))
    results["silhouette"] = results["calinski_harabasz"] = results["davies_bouldin"] = {{}, real};
  if (settings.truth("covariances")) results["covariances"] = {{clusters, columns, columns}, real, is_exact};
  return outline;
}

}  // namespace quinkit::kmeans
