#include "solvers/kmeans/lloyd.hpp"

#include <numeric>
#include <utility>

#include "core/warp.hpp"
#include "solvers/kmeans/farthest.hpp"
#include "solvers/kmeans/scatter.hpp"

namespace quinkit::kmeans {
namespace {

/// From the sums: each cluster's mean, the centroid that it is to get, and its summaries.
template <class T>
struct Plan {
  SumFormat format;
  Vector<Index> totals;
  Matrix<T> centroids;
  Vector<double> mean_row;
  bool weighted;
  bool cosine;
  bool is_sparse;
  Matrix<double> means;
  Matrix<T> planned;
  Vector<ClusterSummary> summaries;

  /// A GPU takes a value a thread. The host takes a cluster at a time, and so shares the work on its weight.
  static constexpr bool by_value = !is_host<Device>;

  KOKKOS_FUNCTION void operator()(Index item) const {
    const Index columns = columns_of(means);
    const Index cluster = by_value ? item / columns : item;
    const Range mine = by_value ? Range{item % columns, item % columns + 1} : Range{0, columns};
    const Index* sums = &totals(cluster * format.pitch());
    const DoubleDouble weight = format.weight(sums, weighted);
    if (weight.rounded() <= 0) return;
    double* mean = &means(cluster, 0);
    if (is_sparse) return divide_few(sums, weight, mine, mean);
    if (format.limbs == 1) return divide<1>(sums, weight, mine, mean);
    if (format.limbs == 2) return divide<2>(sums, weight, mine, mean);
    if (format.limbs == 3) return divide<3>(sums, weight, mine, mean);
    if (format.limbs == unrolled_limbs) return divide<unrolled_limbs>(sums, weight, mine, mean);
    divide<0>(sums, weight, mine, mean);
  }

  /// Every rank repeats this, so it must vectorise, which takes a fixed number of limbs.
  template <int Limbs>
  KOKKOS_FUNCTION void divide(const Index* __restrict sums, DoubleDouble weight, Range columns,
                              double* __restrict mean) const {
    const FixedPoint fixed = format.fixed;
    const double* __restrict scales = format.scales.data();
    const Index stride = format.columns();
    for (Index column = columns.begin; column < columns.end; ++column) {
      mean[column] =
          quotient(fixed.total(sums + column, Limbs > 0 ? Limbs : format.limbs, stride, scales[column]), weight);
    }
  }

  /// Most sums are 0, at places that a branch cannot foresee.
  KOKKOS_FUNCTION void divide_few(const Index* sums, DoubleDouble weight, Range columns, double* mean) const {
    constexpr Index piece = by_value ? 1 : 256;
    for (Index first = columns.begin; first < columns.end; first += piece) {
      const Index size = columns.end - first < piece ? columns.end - first : piece;
      Index used[piece] = {};
      for (int limb = 0; limb < format.limbs; ++limb) {
        for (Index at = 0; at < size; ++at) used[at] |= sums[limb * format.columns() + first + at];
      }
      Index count = 0;
      for (Index at = 0; at < size; ++at) {
        const bool is_used = used[at] != 0;
        mean[first + at] = 0;
        used[count] = first + at;
        count += is_used ? 1 : 0;
      }
      for (Index at = 0; at < count; ++at) mean[used[at]] = quotient(format.total(sums, used[at]), weight);
    }
  }

  /// A warp takes a cluster. Its lanes share the columns, and the first adds up their squares in order.
  KOKKOS_FUNCTION void operator()(Index cluster, Warp warp, Scratch /*scratch*/) const {
    const Index columns = columns_of(means);
    const Index* sums = &totals(cluster * format.pitch());
    const double weight = format.weight(sums, weighted).rounded();
    const auto add_squares = [warp](double sum, double own) {
      for (int lane = 0; lane < Warp::size; ++lane) sum = add_square(sum, warp.across(own, lane), 0.0);
      return sum;
    };
    double length = weight > 0 ? 1 : 0;  // a centroid stays where this is 0
    if (cosine && weight > 0) {
      double squares = 0;
      for (Index first = 0; first < columns; first += Warp::size)
        squares = add_squares(squares, first + warp.lane < columns ? means(cluster, first + warp.lane) : 0);
      length = warp.max(warp.lane == 0 ? std::sqrt(squares) : 0);
    }
    double off_centroid = 0;
    double off_mean_row = 0;
    double move = 0;
    for (Index first = 0; first < columns; first += Warp::size) {
      const Index column = first + warp.lane;
      const bool has_one = column < columns;
      const T old = has_one ? centroids(cluster, column) : 0;
      const double mean = has_one && weight > 0 ? means(cluster, column) : 0.0;
      const double of_all = has_one ? mean_row(column) : 0;
      const T next = length == 0 ? old : static_cast<T>(cosine ? mean / length : mean);
      if (has_one) planned(cluster, column) = next;
      off_centroid = add_squares(off_centroid, mean - old);
      off_mean_row = add_squares(off_mean_row, mean - of_all);
      move = add_squares(move, double{next} - old);
    }
    if (warp.lane == 0) summaries(cluster) = {weight, weight * (off_centroid - off_mean_row), move};
  }

  void run() const {
    const Index clusters = rows_of(means);
    Kokkos::parallel_for("quinkit::kmeans::means", Loop(0, by_value ? clusters * columns_of(means) : clusters), *this);
    WarpLauncher().run("quinkit::kmeans::plan_moves", clusters, ScratchSize(), *this);
  }
};

double sum_of(const std::vector<ClusterSummary>& summaries, double ClusterSummary::* member) {
  DoubleDouble sum;
  for (const ClusterSummary& cluster : summaries) sum.add(cluster.*member);
  return sum.rounded();
}

}  // namespace

template <class T>
Lloyd<T>::Lloyd(Labelling<T>& labelling, const Options& options, const Extent& extent)
    : comm_(labelling.rows().comm()),
      labelling_(labelling),
      options_(options),
      extent_(extent),
      sums_(labelling.points(), options.k, extent.columns, extent.weights),
      means_(unset<Matrix<double>>("quinkit::kmeans::means", options.k, extent.columns.size())),
      planned_(unset<Matrix<T>>("quinkit::kmeans::centroids", options.k, extent.columns.size())),
      device_summaries_(unset<Vector<ClusterSummary>>("quinkit::kmeans::summaries", options.k)) {}

template <class T>
void Lloyd<T>::start_from(const std::vector<T>& centroids) {
  const SharedPass<T> label = [&](const typename Rows<T>::Visit& also) {
    relabel(upload(centroids.data(), rows_of(planned_), columns_of(planned_)), Series::first, false, also);
  };
  if (mean_row_.size() > 0) {
    label({});
  } else {
    const Points<T>& points = labelling_.points();
    const Scatter scatter = measure_scatter(labelling_.rows(), extent_, label);
    mean_row_ = upload(scatter.mean);
    mean_row_squared_ = std::inner_product(scatter.mean.begin(), scatter.mean.end(), scatter.mean.begin(), 0.0);
    scatter_ = scatter.weighted;
    largest_final_move_ =
        options_.tolerance * scatter.plain / static_cast<double>(points.total_rows * points.columns());
  }
  plan_moves();
}

template <class T>
bool Lloyd<T>::iterate(bool is_last) {
  const bool filled = options_.empty == Empty::relocate && fill_empty_clusters();
  const double move = sum_of(summaries_, &ClusterSummary::move);
  if (move > 0) {
    relabel(std::exchange(planned_, labelling_.centroids()), Series::next, is_last || move <= largest_final_move_);
    plan_moves();
  } else if (filled) {  // it came to nothing, so the sums must again be those of the labels
    sums_.add_up(comm_);
    plan_moves();
  }
  return move <= largest_final_move_;
}

template <class T>
void Lloyd<T>::relabel(const Matrix<T>& centroids, Series series, bool measures, const typename Rows<T>::Visit& also) {
  labelling_.assign(centroids, series, measures, [&](const Points<T>& block) {
    sums_.follow(block, labelling_.labels());
    if (also) also(block);
  });
  sums_.add_up(comm_);
}

template <class T>
void Lloyd<T>::plan_moves() {
  Plan<T>{sums_.format(),
          sums_.totals(),
          labelling_.centroids(),
          mean_row_,
          labelling_.points().weighted,
          options_.metric == Metric::cosine,
          labelling_.points().is_sparse(),
          means_,
          planned_,
          device_summaries_}
      .run();
  summaries_ = download(device_summaries_);
}

/// As in scikit-learn, each empty cluster takes one of the farthest rows away from the cluster that had it.
template <class T>
bool Lloyd<T>::fill_empty_clusters() {
  std::vector<Label> empty;
  for (Label cluster = 0; cluster < options_.k; ++cluster) {
    if (summaries_[cluster].weight <= 0) empty.push_back(cluster);
  }
  if (empty.empty()) return false;
  const LabelledRows<T> farthest = farthest_rows(comm_, labelling_, std::ssize(empty));
  empty.resize(farthest.labels.size());
  sums_.move_in_totals(farthest.points, upload(farthest.labels), upload(empty));
  plan_moves();
  return true;
}

template <class T>
double Lloyd<T>::estimated_inertia() {
  const double estimate = scatter_ + sum_of(summaries_, &ClusterSummary::inertia_change);
  // The size of the terms that cancel, the second being for the rounding of means far from the origin.
  const double cancelled =
      scatter_ + std::sqrt(scatter_) * std::sqrt(sum_of(summaries_, &ClusterSummary::weight) * mean_row_squared_);
  return estimate > 1e-7 * cancelled ? estimate : labelling_.inertia();
}

template class Lloyd<float>;
template class Lloyd<double>;

}  // namespace quinkit::kmeans
