#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "core/partition.hpp"

namespace quinkit::kmeans {

/// The most values of the input that a result keeps for drawing.
inline constexpr Index sample_values = Index{1} << 19;

/// The number of centroids that a plot shows at most.
inline Index get_max_plotted_centroids(Index columns) { return std::clamp<Index>(sample_values / columns, 1, 2000); }

/// Two directions along which to draw some rows: their first principal components, or their columns if there are
/// no more than two.
class Pca2d {
 public:
  /// Each axis takes `iteration_count` power iterations.
  Pca2d(const std::vector<double>& rows, Index columns, int iteration_count = 100);

  /// [rows, 2]
  std::vector<double> project(const std::vector<double>& rows) const;
  /// Of the rows' variance.
  double share(int axis) const { return shares_.at(axis); }

 private:
  std::vector<double> origin_;
  std::array<std::vector<double>, 2> axes_;
  std::array<double, 2> shares_{};
};

}  // namespace quinkit::kmeans
