#include "solvers/kmeans/options.hpp"

#include "core/text.hpp"

namespace quinkit::kmeans {

void Options::check() const {
  if (k != 0) k_range.check(k);
  restarts_range.check(restarts);
  max_iterations_range.check(max_iterations);
  tolerance_range.check(tolerance);
  OptionRange{"sample", 0}.check(sample);
  OptionRange{"silhouette_rows", 0}.check(silhouette_rows);
  if (fit_rows != 0) fit_rows_range.check(fit_rows);
}

void check_cluster_count(Index clusters, Index rows, Index fit_rows) {
  if (fit_rows > 0 && fit_rows < clusters)
    throw OptionError("fit_rows", fmt::format("is {}, and k is {}; fit on more rows than k", fit_rows, clusters));
  if (clusters <= rows) return;
  throw OptionError(
      "k", fmt::format("k is {}, but the data has only {}; choose a smaller k", clusters, counted(rows, "row")));
}

void check_start(const Shape& start, const Shape& wanted) {
  if (start == wanted) return;
  throw OptionError("init", fmt::format("has shape {}, but k and the data's columns ask for {}", format_shape(start),
                                        format_shape(wanted)));
}

void check_centroid_size(Index clusters, Index features) {
  if (static_cast<double>(clusters) * static_cast<double>(features) <= most_centroid_values) return;
  throw OptionError("k",
                    fmt::format("k is {} and the rows have {}, but k times the features may be at most {}; choose a "
                                "smaller k, or keep fewer features",
                                clusters, counted(features, "feature"), most_centroid_values));
}

}  // namespace quinkit::kmeans
