#include "solvers/kmeans/scatter.hpp"

#include <numeric>

#include "solvers/kmeans/cluster_sums.hpp"

namespace quinkit::kmeans {
namespace {

template <class T>
Scatter of_dense_rows(const Rows<T>& rows, const Extent& extent, const SharedPass<T>& pass) {
  const RowBlocks<T> own = rows.as_row_blocks();
  const RowBlocks<T> shared{own.columns, own.total_rows, [&](const typename RowBlocks<T>::Visit& visit) {
                              pass([&](const Points<T>& block) { visit(block.local(), block.first); });
                            }};
  Scatter scatter{column_means(rows.comm(), own, extent.columns)};
  const auto sum_over = [&](const RowBlocks<T>& blocks, const T* weights, double largest) {
    const std::vector<double> each =
        column_scatter(rows.comm(), blocks, extent.columns, scatter.mean, weights, largest);
    return std::accumulate(each.begin(), each.end(), 0.0);
  };
  const Points<T>& points = rows.points();
  scatter.plain = sum_over(shared, nullptr, 1);
  scatter.weighted = points.weighted ? sum_over(own, points.weights.data(), extent.weights.high) : scatter.plain;
  return scatter;
}

template <class T>
Scatter of_sparse_rows(const Rows<T>& rows, const Extent& extent) {
  Points<T> plain = rows.points();
  plain.weighted = false;
  const Vector<Label> zeros("quinkit::kmeans::one_cluster", plain.rows());
  ClusterSums<T> sums(plain, 1, extent.columns, ColumnRange{1, 1, 1});
  sums.follow(plain, zeros);
  sums.add_up(rows.comm());
  const SumFormat& format = sums.format();
  const std::vector<Index> totals = download(sums.totals());
  const std::vector<double> scales = download(format.scales);
  std::vector<T> mean(plain.columns());
  for (Index column = 0; column < plain.columns(); ++column) {
    const DoubleDouble sum = format.fixed.total(&totals[column], format.limbs, plain.columns(), scales[column]);
    mean[column] = static_cast<T>(quotient(sum, DoubleDouble{static_cast<double>(plain.total_rows)}));
  }
  const auto distances = unset<Vector<T>>("quinkit::kmeans::distances", plain.rows());
  rows.measure(upload(mean.data(), 1, plain.columns()), zeros.data(), distances);
  return {std::vector<double>(mean.begin(), mean.end()), weighted_sum(rows.comm(), plain, distances),
          weighted_sum(rows.comm(), rows.points(), distances)};
}

}  // namespace

template <class T>
Scatter measure_scatter(const Rows<T>& rows, const Extent& extent, const SharedPass<T>& pass) {
  if (!rows.points().is_sparse()) return of_dense_rows(rows, extent, pass);
  pass({});
  return of_sparse_rows(rows, extent);
}

template Scatter measure_scatter(const Rows<float>&, const Extent&, const SharedPass<float>&);
template Scatter measure_scatter(const Rows<double>&, const Extent&, const SharedPass<double>&);

}  // namespace quinkit::kmeans
