#include "tasks/kmeans/pca2d.hpp"

#include <cmath>
#include <numeric>

#include "core/random.hpp"

namespace quinkit::kmeans {
namespace {

double dot(const std::vector<double>& a, const double* b) { return std::transform_reduce(a.begin(), a.end(), b, 0.0); }

void add_multiple(std::vector<double>& sum, double factor, const double* values) {
  for (std::size_t at = 0; at < sum.size(); ++at) sum[at] += factor * values[at];
}

/// Returns the length that it had.
double make_unit(std::vector<double>& values) {
  const double length = std::sqrt(dot(values, values.data()));
  for (double& value : values) value = length > 0 ? value / length : 0;
  return length;
}

}  // namespace

Pca2d::Pca2d(const std::vector<double>& rows, Index columns, int iteration_count) : origin_(columns) {
  for (int axis = 0; axis < 2; ++axis) {
    axes_.at(axis).resize(columns);
    axes_.at(axis)[axis % columns] = 1;
  }
  if (columns <= 2) return;
  const Index count = std::ssize(rows) / columns;
  for (Index row = 0; row < count; ++row) add_multiple(origin_, 1 / static_cast<double>(count), &rows[row * columns]);
  std::vector<double> centred = rows;
  for (Index at = 0; at < std::ssize(rows); ++at) centred[at] -= origin_[at % columns];
  make_unit(centred);  // the variances now add up to 1

  // Power iteration. It is slow only between directions of nearly equal variance, either of which serves.
  const RandomStream random(0, "plane");
  for (int axis = 0; axis < 2; ++axis) {
    std::vector<double>& direction = axes_.at(axis);
    for (Index column = 0; column < columns; ++column) direction[column] = random.normals(column).at(axis);
    for (int iteration = 0; iteration < iteration_count; ++iteration) {
      std::vector<double> next(columns);
      for (Index row = 0; row < count; ++row)
        add_multiple(next, dot(direction, &centred[row * columns]), &centred[row * columns]);
      for (int pass = 0; pass < 2 * axis; ++pass) add_multiple(next, -dot(next, axes_[0].data()), axes_[0].data());
      shares_.at(axis) = make_unit(next);
      direction = next;
    }
  }
}

std::vector<double> Pca2d::project(const std::vector<double>& rows) const {
  const std::array offsets{dot(axes_[0], origin_.data()), dot(axes_[1], origin_.data())};
  std::vector<double> coordinates;
  for (std::size_t first = 0; first < rows.size(); first += origin_.size())
    coordinates.insert(coordinates.end(),
                       {dot(axes_[0], &rows[first]) - offsets[0], dot(axes_[1], &rows[first]) - offsets[1]});
  return coordinates;
}

}  // namespace quinkit::kmeans
