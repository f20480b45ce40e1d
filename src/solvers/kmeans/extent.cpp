#include "solvers/kmeans/extent.hpp"

#include "core/error.hpp"
#include "solvers/kmeans/sparse/storage.hpp"

namespace quinkit::kmeans {

template <class T>
Extent measure_extent(const Rows<T>& rows, const std::vector<T>& given, Metric metric, bool trains,
                      const InputNames& names) {
  const Communicator& comm = rows.comm();
  const Points<T>& points = rows.points();
  constexpr bool is_float = std::is_same_v<T, float>;
  const char* const or_widen = is_float ? " or 'precision: float64'" : "";
  // Squared distances, and in float64 their weighted sums, must stay finite.
  const double limit = is_float ? 4e18 / std::sqrt(static_cast<double>(points.columns())) : 1e100;
  Extent extent{points.is_sparse() ? std::vector(points.columns(), sparse::range_of_values(comm, points))
                                   : column_ranges(comm, rows.as_row_blocks()),
                ColumnRange{1, 1, 1}, metric == Metric::cosine ? 2.0 : 0.0};
  const auto include = [&](double magnitude, const std::string& name, Index column) {
    extent.magnitude = std::max(extent.magnitude, magnitude);
    if (magnitude <= limit) return;
    if (points.is_sparse())
      refuse("{}: a value reaches {:g}, too large to square in {}; mend it{}", name, magnitude, element_of<T>.name(),
             is_float ? ", or set 'precision: float64'" : "");
    refuse("{}: column {} reaches {:g}, too large to square in {}; mend it, or set 'scale'{}", name,
           names.rows.column_name(column), magnitude, element_of<T>.name(), or_widen);
  };
  double spread = 0;
  for (Index column = 0; column < points.columns(); ++column) {
    include(extent.columns[column].magnitude(), names.rows.name(), column);
    spread = std::max(spread, extent.columns[column].high - extent.columns[column].low);
  }
  for (Index at = 0; at < std::ssize(given); ++at) {
    if (std::abs(given[at]) > extent.magnitude) include(std::abs(given[at]), names.centroids, at % points.columns());
  }

  // Rows whose squared distances all underflow would seem to be one.
  if (trains && metric != Metric::cosine && spread > 0 && spread <= (is_float ? 1e-18 : 1e-150)) {
    refuse("{}: its rows differ by at most {:g}, too little to square in {}; set 'scale'{}", names.rows.name(), spread,
           element_of<T>.name(), or_widen);
  }

  if (points.weighted) extent.weights = column_ranges(comm, one_block(points.local_weights())).front();
  if (extent.weights.low < 0 || extent.weights.high > 1e30)
    refuse("{}: a weight is negative or above 1e30; mend it", names.weights);
  if ((trains || !names.weights.empty()) && extent.weights.high < 1e-30)
    refuse("{}: all weights are 0, or nearly; at least one must be above 1e-30", names.weights);
  return extent;
}

template Extent measure_extent(const Rows<float>&, const std::vector<float>&, Metric, bool, const InputNames&);
template Extent measure_extent(const Rows<double>&, const std::vector<double>&, Metric, bool, const InputNames&);

}  // namespace quinkit::kmeans
