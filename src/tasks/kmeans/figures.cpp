#include <fmt/format.h>

#include <cmath>

#include "io/page/findings.hpp"
#include "io/page/page.hpp"
#include "tasks/kmeans/pca2d.hpp"
#include "tasks/kmeans/task.hpp"

namespace quinkit::kmeans {
namespace {

using page::Findings;
using page::Series;

/// Two coordinates for each sampled row and centroid. `rows` is empty if the stage stored none.
struct PlotCoordinates {
  std::vector<double> rows;
  std::vector<double> centroids;
  std::vector<double> variance_ratios;
};

PlotCoordinates read_plot_coordinates(const Findings& found, Index columns) {
  const Range all_rows{0, plotted_rows};
  const bool has_values = found.has("sample/values");
  if (!has_values && found.has("sample/projection")) {
    return {found.numbers("sample/projection", all_rows), found.numbers("sample/centroid_projection", all_rows),
            found.numbers("sample/variance_ratio", all_rows)};
  }
  const std::vector<double> centroids = found.numbers("centroids", {0, get_max_plotted_centroids(columns)});
  const std::vector<double> rows = has_values ? found.numbers("sample/values", all_rows) : std::vector<double>();
  const Pca2d pca(has_values ? rows : centroids, columns);
  return {pca.project(rows), pca.project(centroids), {pca.share(0), pca.share(1)}};
}

page::Plot cluster_plot(const Findings& found) {
  const Index clusters = found.rows("centroids");
  const Index columns = row_width(found.shape("centroids"));
  const PlotCoordinates coordinates = read_plot_coordinates(found, columns);
  const bool has_sample = !coordinates.rows.empty();

  page::Plot plot{has_sample ? "Clusters" : "Centroids"};
  if (has_sample && found.rows("sample/labels") < found.rows("labels"))
    plot.title += fmt::format(", in a sample of {} rows", found.rows("sample/labels"));
  const auto label = [&](int axis) -> std::string {
    if (columns > 2)
      return fmt::format("principal axis {} ({:.0f}% of variance)", axis + 1,
                         100 * coordinates.variance_ratios.at(axis));
    return axis < columns ? found.column_name("centroids", axis) + (found.has("encoding/mean") ? ", standardised" : "")
                          : "cluster";
  };
  plot.x_label = label(0);
  plot.y_label = label(1);
  const auto place = [&](Series& series, const double* row, Index cluster) {
    series.x.push_back(row[0]);
    series.y.push_back(columns > 1 ? row[1] : static_cast<double>(cluster));
  };
  if (has_sample) {
    for (Index colour = 0; colour < std::min(clusters, page::colour_count); ++colour)
      plot.series.push_back({clusters <= page::colour_count ? std::to_string(colour) : "", Series::Mark::dots});
    found.for_each_row("sample/labels", [&](Index at, std::span<const double> labels) {
      const auto cluster = static_cast<Index>(labels.front());
      place(plot.series.at(cluster % page::colour_count), &coordinates.rows.at(2 * at), cluster);
    });
  }
  if (has_sample && clusters > 100) return plot;  // they would hide the rows
  Series& marks = plot.series.emplace_back(Series{"centroids", Series::Mark::rings, {}, {}, page::ink});
  for (Index at = 0; at < std::ssize(coordinates.centroids) / 2; ++at) place(marks, &coordinates.centroids[2 * at], at);
  return plot;
}

}  // namespace

void illustrate(const Findings& found, page::Page& page) {
  if (!found.has("features")) page.add(cluster_plot(found));
  constexpr Index most_bars = 12;
  if (found.rows("sizes") <= most_bars) {
    page::Bars sizes{"Rows in each cluster"};
    found.for_each_row("sizes", [&](Index cluster, std::span<const double> size) {
      sizes.bars.push_back({fmt::format("cluster {}", cluster), {size.front()}, "", cluster});
    });
    page.add(sizes);
  } else {
    page.add(page::histogram_plot("Sizes of the clusters", "rows", "clusters", found.histogram("sizes")));
  }
  if (found.rows("history/inertia") > 0)
    page.add(page::Plot{"Inertia", "iteration", "inertia", {found.curve("history/inertia", 1)}});
}

}  // namespace quinkit::kmeans
