#include "tasks/kmeans/task.hpp"

#include "core/text.hpp"
#include "io/source/terms.hpp"
#include "solvers/kmeans/streamed.hpp"
#include "tasks/kmeans/descriptions.hpp"
#include "tasks/kmeans/inputs.hpp"
#include "tasks/kmeans/pca2d.hpp"
#include "tasks/solver_task.hpp"

namespace quinkit::kmeans {
namespace {

template <class T>
class KMeansTask final : public SolverTask<Result<T>> {
 public:
  KMeansTask(const Communicator& comm, const Settings& settings, Inputs inputs)
      : SolverTask<Result<T>>(comm, settings), inputs_(std::move(inputs)) {}

  bool keeps_parts_of_steps() const override { return inputs_.data.stream.has_value(); }

  void conclude(const Pause& pause) override {
    SolverTask<Result<T>>::conclude(pause);
    const Model<T>& model = result_.model;
    centroids_ = inputs_.sparse ? centroids_in(inputs_.sparse->encoding, model)
                                : with_columns(Array::of(model.centroids, {model.k, model.columns}));
    if (has_profiles()) profiles_ = profiles();
    describe();
  }

  Arrays results() override {
    const Model<T>& model = result_.model;
    Arrays results{{"centroids", centroids_},
                   {"labels", one_per_row(result_.labels)},
                   {"distances", one_per_row(result_.distances)},
                   {"sizes", Array::of(result_.sizes)},
                   {"inertia", Array::scalar(result_.inertia)},
                   {"iterations", Array::scalar<Index>(std::ssize(result_.history))},
                   {"history/inertia", Array::of(result_.history)},
                   {"restarts/inertia", Array::of(result_.restarts)}};
    results["centroids"].metric = model.metric == Metric::cosine ? "cosine" : "euclidean";
    if (profiles_) results["profiles"] = *profiles_;
    if (inputs_.top_terms) results["top_terms"] = *inputs_.top_terms;
    if (const std::optional<Scores>& scores = result_.scores) {
      results["silhouette"] = Array::scalar(scores->silhouette);
      results["calinski_harabasz"] = Array::scalar(scores->calinski_harabasz);
      results["davies_bouldin"] = Array::scalar(scores->davies_bouldin);
    }
    if (inputs_.options.covariances) results["covariances"] = covariances();
    if (const auto& sample = result_.sample; !sample.rows.empty()) {
      results["sample/rows"] = Array::of(sample.rows);
      results["sample/labels"] = Array::of(sample.labels);
      results["sample/values"] = with_columns(Array::of(sample.values, {std::ssize(sample.rows), model.columns}));
      if (model.columns > 2) add_projection(results);  // with fewer columns it would be the rows themselves
    }
    inputs_.sparse ? inputs_.sparse->encoding.save(results) : inputs_.data.encoding.save(results, "centroids");
    inputs_.origin().save_origin(results);
    return results;
  }

  std::string summary() const override {
    const auto [smallest, largest] = std::ranges::minmax(result_.sizes);
    const Index fitted = inputs_.options.fit_rows;
    const std::string ending =
        inputs_.model ? "labelled by a saved model"
                      : fmt::format("{} after {}", result_.converged ? "converged" : "stopped at the limit",
                                    counted(std::ssize(result_.history), "iteration"));
    return fmt::format("{} in {} of {} to {} rows, inertia {}, {}{}", counted(rows().total_rows(), "row"),
                       counted(result_.model.k, "cluster"), format_count(smallest), format_count(largest),
                       format_real(result_.inertia, 7), ending,
                       fitted > 0 && fitted < rows().total_rows() ? " on a sample of " + counted(fitted, "row") : "");
  }

  std::vector<std::string> details() const override { return list_clusters(descriptions_, result_.sizes); }

  bool stopped_at_limit() const override { return result_.reached_limit; }

 private:
  using SolverTask<Result<T>>::result_;

  Solver<Result<T>> start(const Context& context) override {
    Dense& data = inputs_.data;
    if (inputs_.sparse) {
      Sparse& sparse = inputs_.sparse->rows;
      return start_on(context, hand_over(sparse.sizes, sparse.features, sparse.values, sparse));
    }
    if (!data.stream) return start_on(context, hand_over<T>(data));
    const Names names = names_of(data, {data.values.width(), data.values.column_names});
    return start_on(context, StreamedRows{*data.stream, names, inputs_.streaming_bytes});
  }

  template <class Data>
  Solver<Result<T>> start_on(const Context& context, Data data) {
    OptionalView<T> weights;
    if (inputs_.weights) weights = hand_over<T>(*inputs_.weights);
    if (const std::optional<Model<double>>& saved = inputs_.model) {
      const Model<T> model{
          saved->metric, saved->k, saved->columns, {saved->centroids.begin(), saved->centroids.end()}, saved->features};
      return start_prediction(context, std::move(data), model, inputs_.options, std::move(weights));
    }
    std::vector<T> centroids;  // their own key may have given them another precision
    const std::optional<Dense>& given = inputs_.initial;
    if (given) {
      with_real(given->values.element(), [&](auto zero) {
        const auto values = given->values.values<decltype(zero)>();
        centroids.assign(values.begin(), values.end());
      });
    }
    if constexpr (std::is_same_v<Data, SparseRows>) {
      std::optional<Model<T>> initial;
      if (given) initial = inputs_.sparse.value().start_of(this->comm_.gather_all(centroids), given->values.width());
      return kmeans::start<T>(context, std::move(data), inputs_.options, std::move(weights), initial);
    } else {
      OptionalView<T> initial;
      if (given) initial.emplace(centroids, given->values.width()).names = names_of(*given);
      return kmeans::start<T>(context, std::move(data), inputs_.options, std::move(weights), std::move(initial));
    }
  }

  const Array& rows() const { return inputs_.rows(); }

  /// What the cluster plot needs in place of `sample/values`.
  void add_projection(Arrays& results) const {
    constexpr int iteration_count = 8;  // this is part of every run
    const Model<T>& model = result_.model;
    const std::vector<double> values(result_.sample.values.begin(), result_.sample.values.end());
    const Index centroid_count = std::min(model.k, get_max_plotted_centroids(model.columns));
    const std::vector<double> centroids(model.centroids.begin(),
                                        model.centroids.begin() + centroid_count * model.columns);
    const Pca2d pca(values, model.columns, iteration_count);
    results["sample/projection"] = Array::of(pca.project(values), {std::ssize(result_.sample.rows), 2});
    results["sample/centroid_projection"] = Array::of(pca.project(centroids), {centroid_count, 2});
    results["sample/variance_ratio"] = Array::of(std::vector{pca.share(0), pca.share(1)});
  }

  bool has_profiles() const {
    const std::optional<SparseData>& sparse = inputs_.sparse;
    if (result_.model.metric != Metric::euclidean) return false;
    return sparse ? sparse->encoding.weights.empty() && !sparse->encoding.shingling : !inputs_.data.encoding.unit_rows;
  }

  void describe() {
    const std::optional<SparseData>& sparse = inputs_.sparse;
    if (sparse && sparse->documents) inputs_.top_terms = top_terms(*sparse);
    if (inputs_.top_terms) {
      descriptions_ = describe_by_terms(*inputs_.top_terms);
      return;
    }
    const auto name_of = [&](Index column) {
      const std::vector<std::string>& names = centroids_.column_names;
      if (!names.empty() && !names[column].empty()) return names[column];
      return sparse ? fmt::format("feature {}", sparse->encoding.features[column]) : fmt::format("column {}", column);
    };
    descriptions_ = describe_by_columns(find_distinctions(centroids_, result_.sizes, 3, false), name_of,
                                        profiles_ ? &*profiles_ : nullptr, inputs_.data.encoding.one_hot_columns());
  }

  Array top_terms(const SparseData& sparse) const {
    constexpr Index count = 10;
    const auto distinctions = find_distinctions(centroids_, result_.sizes, count, true);
    std::vector<std::uint64_t> shingles;
    for (const std::vector<Distinction>& own : distinctions) {
      for (const Distinction& each : own) shingles.push_back(sparse.encoding.features[each.column]);
    }
    std::map<std::uint64_t, std::string> found = find_terms(this->comm_, *sparse.documents, shingles);
    std::vector<std::string> terms;
    for (const std::vector<Distinction>& own : distinctions) {
      for (const Distinction& each : own) terms.push_back(found[sparse.encoding.features[each.column]]);
      terms.resize(terms.size() + count - own.size());
    }
    const Array texts = Array::of_texts(terms);
    return texts.reshaped(texts.element(), {result_.model.k, count}, {0, result_.model.k}).as_whole();
  }

  Array with_columns(Array array) const {
    array.column_names = rows().column_names;
    return array;
  }

  template <class Value>
  Array one_per_row(const Values<Value>& values) const {
    Array array = array_of(values, {rows().total_rows()}, rows().rows());
    if (inputs_.origin().keys) array.row_keys = "keys";
    return array;
  }

  Array profiles() const {
    const Model<T>& model = result_.model;
    const Encoding& encoding = inputs_.data.encoding;
    if (encoding.mean.empty()) return centroids_;
    std::vector<T> values = model.centroids;
    for (std::size_t at = 0; at < values.size(); ++at) {
      const std::size_t column = at % model.columns;
      values[at] = static_cast<T>(values[at] * encoding.deviation[column] + encoding.mean[column]);
    }
    return with_columns(Array::of(values, {model.k, model.columns}));
  }

  Array covariances() const {
    const Model<T>& model = result_.model;
    Array array = array_of(result_.covariances, {model.k, model.columns, model.columns}, {0, model.k}).as_whole();
    const std::vector<std::string>& names = rows().column_names;
    constexpr std::size_t most_named = 100;
    for (std::size_t at = 0; names.size() <= most_named && at < names.size() * names.size(); ++at)
      array.column_names.push_back(names[at / names.size()] + ":" + names[at % names.size()]);
    return array;
  }

  Inputs inputs_;
  Array centroids_;
  std::optional<Array> profiles_;
  std::vector<std::string> descriptions_;
};

}  // namespace

std::unique_ptr<Task> load(const SourceContext& context, const Settings& settings) {
  Inputs inputs = read_inputs(context, settings);
  return with_real(inputs.precision(), [&](auto zero) -> std::unique_ptr<Task> {
    return std::make_unique<KMeansTask<decltype(zero)>>(context.comm, settings, std::move(inputs));
  });
}

}  // namespace quinkit::kmeans
