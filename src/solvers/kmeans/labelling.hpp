#pragma once

#include "solvers/kmeans/pass_log.hpp"
#include "solvers/kmeans/rows.hpp"

namespace quinkit::kmeans {

/// The rows' labels under one set of centroids after another. All that is not a plain accessor is collective.
template <class T>
class Labelling {
 public:
  /// If any rank streams its rows, the passes are logged, and a state has them under `log_prefix`.
  Labelling(Rows<T> rows, Kernel kernel, double magnitude, const std::string& log_prefix = "passes/");

  /// While it has a block, it also takes the distances if it `measures`, and calls `then` with its labels in place.
  /// If it is interrupted, the labels are lost but the centroids stay the earlier ones.
  void assign(const Matrix<T>& centroids, Series series, bool measures = false,
              const typename Rows<T>::Visit& then = {});

  const Rows<T>& rows() const { return rows_; }
  const Points<T>& points() const { return rows_.points(); }
  const Matrix<T>& centroids() const { return centroids_; }
  const Vector<Label>& labels() const { return labels_; }

  /// Each row's defined squared distance to its own centroid.
  const Vector<T>& squared_distances();
  /// The weighted sum of those.
  double inertia() { return weighted_sum(rows_.comm(), points(), squared_distances()); }

  /// Null unless the passes are logged. Those then call `pause` on their way.
  PassLog* log() { return log_ ? &*log_ : nullptr; }
  void set_pause(Pause pause) { pause_ = std::move(pause); }
  /// How many blocks it has added to the log.
  Index logged_blocks() const { return logged_blocks_; }

 private:
  Rows<T> rows_;
  std::unique_ptr<Assigner<T>> assigner_;
  /// For each block, whether the kernel labelled it in the last pass of this series.
  std::vector<bool> has_bounds_;
  Matrix<T> centroids_;
  Vector<Label> labels_;
  Vector<T> distances_;
  bool has_distances_ = false;
  std::optional<PassLog> log_;
  Pause pause_;
  Index logged_blocks_ = 0;
};

}  // namespace quinkit::kmeans
