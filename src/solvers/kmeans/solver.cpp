#include "core/device_input.hpp"
#include "core/random.hpp"
#include "core/steps.hpp"
#include "core/text.hpp"
#include "solvers/kmeans/cluster_statistics.hpp"
#include "solvers/kmeans/clustering.hpp"
#include "solvers/kmeans/label_sums.hpp"
#include "solvers/kmeans/problem.hpp"

namespace quinkit::kmeans {
namespace {

struct One {
  KOKKOS_FUNCTION Index operator()(Index /*row*/) const { return 1; }
};

/// Between rows of length 1, 1 - cosine is half the squared distance.
template <class T>
void report_distances(const Vector<T>& distances, bool cosine) {
  Kokkos::parallel_for(
      "quinkit::kmeans::report_distances", Loop(0, rows_of(distances)),
      KOKKOS_LAMBDA(Index row) { distances(row) = cosine ? distances(row) / 2 : std::sqrt(distances(row)); });
}

template <class T>
class KMeans final : public Steps {
 public:
  explicit KMeans(Problem<T> posed)
      : Steps(posed.rows.comm(), "kmeans"),
        problem_(std::move(posed)),
        options_(problem_.options),
        points_(problem_.rows.points()),
        extent_(measure_extent(problem_.rows, problem_.given.values, options_.metric, !problem_.given.model,
                               InputNames{problem_.input, problem_.weights_name, problem_.given.name})),
        labelling_(problem_.rows, options_.kernel, extent_.magnitude) {
    if (problem_.given.model) return;
    if (options_.fit_rows > 0) fitted_.emplace(draw_fitted_rows(), options_.kernel, extent_.magnitude, "fit_passes/");
    clustering_.emplace(fitted_ ? *fitted_ : labelling_, options_, extent_, std::move(problem_.given.values));
  }

  std::string problem() const override {
    return fmt::format("k-means of {} x {} in {} with k = {} and {}{}", points_.total_rows, points_.columns(),
                       element_of<T>.name(), options_.k, counted(options_.restarts, "start"),
                       fitted_ ? " on " + counted(options_.fit_rows, "row") : "");
  }

  void restore(const SavedState& saved) override {
    for (PassLog* log : logs()) log->restore(comm_, saved);
    if (!clustering_) return;
    std::vector<Start<T>> starts;
    comm_.together([&] {
      const std::vector<T> centroids = saved.read("centroids").to_vector<T>();
      const std::vector<double> history = saved.read("history").to_vector<double>();
      const std::vector<double> inertia = saved.read("inertia").to_vector<double>();
      const std::vector<Index> counts = saved.read("starts").to_vector<Index>();
      Index kept = 0;
      for (std::size_t start = 0; start < inertia.size(); ++start) kept += counts[3 * start + 2];
      saved.check_fits("centroids", kept * points_.columns());
      auto next_centroid = centroids.begin();
      auto next_history = history.begin();
      for (std::size_t start = 0; start < inertia.size(); ++start) {
        const Index values = counts[3 * start + 2] * points_.columns();
        starts.push_back({{next_centroid, next_centroid + values},
                          {next_history, next_history + counts[3 * start]},
                          counts[3 * start + 1] != 0,
                          inertia[start] >= 0 ? std::optional(inertia[start]) : std::nullopt});
        next_centroid += values;
        next_history += counts[3 * start];
      }
    });
    clustering_->restore(std::move(starts));
  }

  Arrays state() override {
    Arrays arrays;
    for (PassLog* log : logs()) log->save(arrays);
    if (!clustering_) return arrays;
    std::vector<T> centroids;
    std::vector<double> history;
    std::vector<double> inertia;
    std::vector<Index> counts;
    for (const Start<T>& start : clustering_->starts()) {
      centroids.insert(centroids.end(), start.centroids.begin(), start.centroids.end());
      history.insert(history.end(), start.history.begin(), start.history.end());
      inertia.push_back(start.inertia.value_or(-1));
      counts.insert(counts.end(), {std::ssize(start.history), Index{start.converged},
                                   std::ssize(start.centroids) / points_.columns()});
    }
    Array starts = Array::of(counts, {std::ssize(inertia), 3});
    starts.column_names = {"iterations", "converged", "centroids"};
    arrays.merge(
        Arrays{{"centroids", Array::of(centroids, {std::ssize(centroids) / points_.columns(), points_.columns()})},
               {"history", Array::of(history)},
               {"inertia", Array::of(inertia)},
               {"starts", starts}});
    return arrays;
  }

  bool has_work() const override { return clustering_ && clustering_->next_start() < options_.restarts; }
  void step(const Pause& pause) override {
    (fitted_ ? *fitted_ : labelling_).set_pause(pause);
    clustering_->step(pause);
  }
  Index parts() const override { return labelling_.logged_blocks() + (fitted_ ? fitted_->logged_blocks() : 0); }

  Progress progress() const override {
    if (!clustering_) return {};
    const Index start = clustering_->next_start();
    const Index limit = std::min<Index>(options_.max_iterations, Index{1} << 40);
    Progress progress{0, (options_.restarts - start) * limit};
    for (Index earlier = 0; earlier < start; ++earlier) progress.done += clustering_->iterations_of(earlier);
    progress.total += progress.done;
    progress.done += clustering_->iterations_of(start);
    if (options_.restarts > 1)
      progress.detail = fmt::format("start {} of {}, ", std::min(start + 1, options_.restarts), options_.restarts);
    progress.detail += "inertia " + format_real(reported(clustering_->latest_inertia()), 7);
    return progress;
  }

  Result<T> conclude(const Pause& pause) {
    labelling_.set_pause(pause);
    if (fitted_) fitted_->set_pause(pause);
    Result<T> result = clustering_ ? best_start() : Result<T>{*problem_.given.model};
    if (!clustering_ || fitted_) {
      const std::vector<T>& centroids = clustering_ ? result.model.centroids : problem_.given.values;
      labelling_.assign(upload(centroids.data(), options_.k, points_.columns()), Series::single, true);
      result.inertia = reported(labelling_.inertia());
    }
    result.sizes = sum_by_label(comm_, labelling_.labels(), options_.k, One());
    if (options_.scores || options_.covariances) {
      const ClusterStatistics<T> statistics(problem_.rows, labelling_.labels(), options_.k, extent_);
      if (options_.scores) result.scores = statistics.scores();
      if (options_.covariances) result.covariances = values_of<double>(statistics.covariances());
    }
    if (result.scores && !std::isnan(result.scores->davies_bouldin))
      result.scores->silhouette = silhouette(problem_.rows, labelling_.labels(), options_);
    const Vector<T> distances = labelling_.squared_distances();
    report_distances(distances, is_cosine());
    result.distances = download_result(comm_, distances.data(), points_.rows());
    result.labels = download_result(comm_, labelling_.labels().data(), points_.rows());
    if (options_.sample > 0) add_sample(result);
    for (PassLog* log : logs()) log->forget(0);
    const auto empty = std::count(result.sizes.begin(), result.sizes.end(), 0);
    if (empty > 0 && clustering_ && options_.empty == Empty::relocate) {
      comm_.warn(fmt::format("{} of the {} clusters ended empty; the data may have fewer distinct rows than k", empty,
                             options_.k));
    }
    return result;
  }

 private:
  bool is_cosine() const { return options_.metric == Metric::cosine; }
  double reported(double inertia) const { return is_cosine() ? inertia / 2 : inertia; }

  std::vector<PassLog*> logs() {
    std::vector<PassLog*> all{labelling_.log(), fitted_ ? fitted_->log() : nullptr};
    std::erase(all, nullptr);
    return all;
  }

  Rows<T> draw_fitted_rows() const {
    const Rows<T>& rows = problem_.rows;
    const std::vector<Index> chosen =
        rows.held_of(RandomStream(options_.seed, "kmeans fit").sample(points_.total_rows, options_.fit_rows));
    std::optional<BlockPlan> plan;
    if (rows.blocks() != nullptr) {
      RowsSize size = size_of(rows.blocks()->stream());
      size.rows = std::ssize(chosen);
      plan = plan_blocks(options_, size, rows.blocks()->plan().spare_bytes, true);
    }
    Rows<T> fitted = rows.subset(chosen, plan);
    if (points_.weighted && column_ranges(comm_, one_block(fitted.points().local_weights())).front().high == 0)
      throw OptionError("fit_rows", "has drawn only rows that weigh nothing; fit on more");
    return fitted;
  }

  Result<T> best_start() {
    const Start<T>& best = clustering_->conclude();
    Result<T> result;
    result.model = Model<T>{options_.metric, options_.k, points_.columns(), best.centroids, problem_.features};
    result.inertia = reported(best.inertia.value_or(0));
    result.converged = best.converged;
    for (const double inertia : best.history) result.history.push_back(reported(inertia));
    result.history.back() = result.inertia;
    for (const Start<T>& start : clustering_->starts()) {
      result.restarts.push_back(reported(start.inertia.value_or(0)));
      result.reached_limit = result.reached_limit || !start.converged;
    }
    return result;
  }

  void add_sample(Result<T>& result) const {
    result.sample.rows = RandomStream(options_.seed, "kmeans sample").sample(points_.total_rows, options_.sample);
    const std::vector<Index> mine = problem_.rows.held_of(result.sample.rows);
    std::vector<Label> labels(mine.size());
    std::ranges::transform(mine, labels.begin(), [&](Index row) { return result.labels[row]; });
    result.sample.labels = comm_.gather_all(labels);
    result.sample.values = comm_.gather_all(problem_.rows.gather(mine));
  }

  Problem<T> problem_;
  const Options& options_;
  const Points<T>& points_;
  Extent extent_;
  Labelling<T> labelling_;
  /// Of the rows that are clustered, if those are not all.
  std::optional<Labelling<T>> fitted_;
  /// Not set if rows are only labelled.
  std::optional<Clustering<T>> clustering_;
};

}  // namespace

template <class T>
Solver<Result<T>> solve(Problem<T> problem) {
  return make_solver<KMeans<T>>(std::move(problem));
}

template Solver<Result<float>> solve(Problem<float>);
template Solver<Result<double>> solve(Problem<double>);

}  // namespace quinkit::kmeans
