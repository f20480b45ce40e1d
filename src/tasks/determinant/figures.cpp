#include <cmath>

#include "io/page/findings.hpp"
#include "io/page/page.hpp"
#include "tasks/determinant/task.hpp"

#include <numeric>

namespace quinkit::determinant {
namespace {

page::Plot prediction_plot(const page::Findings& found) {
  using Mark = page::Series::Mark;
  const auto sample = [&](const std::string& name) { return found.numbers("sample/" + name, {0, plotted_rows}); };
  const std::vector<double> x = sample("queries");
  const std::vector<double> mean = sample("mean");
  const std::vector<double> deviation = sample("std");
  std::vector<std::size_t> order(x.size());
  std::ranges::iota(order, 0);
  std::ranges::sort(order, {}, [&](std::size_t at) { return x[at]; });
  const auto trace = [&](page::Series& series, double deviations) {
    for (const std::size_t at : order) {
      series.x.push_back(x[at]);
      series.y.push_back(mean[at] + deviations * deviation[at]);
    }
  };
  page::Series line{.name = "mean", .colour = 1};
  page::Series band{.name = "mean ± 2 std", .mark = Mark::band, .colour = 1};
  trace(line, 0);
  trace(band, 2);
  std::ranges::reverse(order);
  trace(band, -2);
  return {"The prediction",
          found.column_name("sample/points", 0),
          found.column_name("sample/targets", 0),
          {band, {"data", Mark::dots, sample("points"), sample("targets"), 0}, line}};
}

}  // namespace

void illustrate(const page::Findings& found, page::Page& page) {
  if (found.has("sample/queries")) page.add(prediction_plot(found));
  if (found.has("pivots") && found.rows("pivots") > 0) {
    page::Series pivots = found.curve("pivots", 0);
    pivots.mark = page::Series::Mark::dots;
    page.add(page::Plot{
        "Sizes of the pivots", "column", "magnitude", {pivots}, page::Scale::linear, page::Scale::logarithmic_if_wide});
  }
  if (found.shape("logabsdet").empty() || found.rows("logabsdet") == 0) return;
  constexpr Index most_bars = 12;
  if (found.rows("logabsdet") > most_bars) {
    page.add(page::histogram_plot("Determinants", "ln |det|", "matrices", found.histogram("logabsdet")));
    page.add(
        page::histogram_plot("Sizes of the pivots", "log10 of the smallest over the largest", "matrices",
                             found.histogram("pivot_ratio", [](double ratio, Index) { return std::log10(ratio); })));
    return;
  }
  for (const auto& [title, name] :
       {std::pair("ln |det|", "logabsdet"), std::pair("The smallest pivot over the largest", "pivot_ratio")}) {
    page::Bars bars{title};
    found.for_each_row(name, [&](Index matrix, std::span<const double> value) {
      bars.bars.push_back({"matrix " + std::to_string(matrix), {value.front()}, "", matrix});
    });
    page.add(bars);
  }
}

}  // namespace quinkit::determinant
