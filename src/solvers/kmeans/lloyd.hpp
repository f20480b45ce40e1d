#pragma once

#include "solvers/kmeans/cluster_sums.hpp"
#include "solvers/kmeans/extent.hpp"
#include "solvers/kmeans/labelling.hpp"
#include "solvers/kmeans/options.hpp"

namespace quinkit::kmeans {

/// What follows from one cluster's sums.
struct ClusterSummary {
  double weight = 0;
  /// What the cluster adds to the inertia beyond its rows' scatter about the mean of all rows; mostly negative.
  double inertia_change = 0;
  /// The squared length of the move that its centroid is about to make.
  double move = 0;
};

/// Lloyd's iteration. Between calls the labels and sums belong to the centroids, which are thus its whole state.
/// Everything here is collective.
template <class T>
class Lloyd {
 public:
  Lloyd(Labelling<T>& labelling, const Options& options, const Extent& extent);

  void start_from(const std::vector<T>& centroids);
  /// Moves each centroid to the mean of its rows and labels the rows again. Returns whether it has converged.
  /// If so, or if it `is_last`, the distances are taken on the way.
  bool iterate(bool is_last);

  /// The weighted sum of squared distances, from the clusters' sums wherever those give about eight digits.
  double estimated_inertia();

 private:
  /// Keeps the sums in step, and shows each block to `also`.
  void relabel(const Matrix<T>& centroids, Series series, bool measures, const typename Rows<T>::Visit& also = {});
  void plan_moves();
  bool fill_empty_clusters();

  const Communicator& comm_;
  Labelling<T>& labelling_;
  Options options_;
  Extent extent_;
  ClusterSums<T> sums_;
  /// This and the three figures after it are found at the first start.
  Vector<double> mean_row_;
  double mean_row_squared_ = 0;
  double scatter_ = 0;
  double largest_final_move_ = 0;
  Matrix<double> means_;
  Matrix<T> planned_;
  Vector<ClusterSummary> device_summaries_;
  std::vector<ClusterSummary> summaries_;
};

}  // namespace quinkit::kmeans
