#include <fmt/format.h>

#include <numeric>

#include "core/text.hpp"
#include "io/page/findings.hpp"
#include "io/page/page.hpp"
#include "tasks/evolve/fit.hpp"
#include "tasks/evolve/task.hpp"
#include "tasks/evolve/tuned_stage.hpp"

namespace quinkit::evolve {
namespace {

using page::Findings;
using page::Scale;
using page::Series;

// More would not fit on a page.
constexpr Index most_plots = 100;
constexpr Index most_listed = 2000;

/// Over the model's column if it has one, and otherwise the target over the model.
page::Plot fit_plot(const Findings& found) {
  const Range all{0, plotted_rows};
  const std::vector<double> predicted = found.numbers("fit/predicted", all);
  const bool has_column = found.has("fit/column");
  const std::vector<double> x = has_column ? found.numbers("fit/column", all) : predicted;
  std::vector<Index> order(x.size());
  std::ranges::iota(order, 0);
  std::erase_if(order, [&](Index at) { return std::isnan(x[at]); });
  std::ranges::sort(order, [&](Index a, Index b) { return x[a] < x[b]; });
  Series model{"model"};
  for (const Index at : order) {
    model.x.push_back(x[at]);
    model.y.push_back(predicted[at]);
  }
  return {"The fit against the data",
          has_column ? found.column_name("fit/column", 0) : "the model's value",
          found.setting("objective.target"),
          {{"data", Series::Mark::dots, x, found.numbers("fit/observed", all)}, model}};
}

/// Blanks those that are so far from the best that they would flatten a linear axis, and returns how many.
Index hide_hopeless(std::vector<double>& values, double best) {
  std::vector<double> distances;
  for (const double value : values) {
    if (std::isfinite(value)) distances.push_back(std::abs(value - best));
  }
  if (distances.empty()) return 0;
  std::ranges::sort(distances);
  const bool is_positive = std::ranges::none_of(values, [](double value) { return value <= 0; });
  if (is_positive && distances.back() >= 100 * best) return 0;  // the axis is logarithmic
  const double farthest = std::max(std::abs(best), 10 * distances[distances.size() / 2]);
  std::ranges::replace_if(values, [&](double value) { return std::abs(value - best) > farthest; }, NAN);
  return distances.end() - std::ranges::upper_bound(distances, farthest);
}

void show_candidates(const Findings& found, page::Page& page, const std::string& value_name) {
  const Index shown = std::min(found.rows("best"), most_plots);
  const Index stride = divide_up(found.rows("history/values"), std::min<Index>(1000, 20'000 / shown));
  std::vector<Series> tried(shown, Series{.mark = Series::Mark::dots});
  found.for_each_row("history/candidates", [&](Index at, std::span<const double> genes) {
    for (Index gene = 0; gene < shown && at % stride == 0; ++gene) tried[gene].x.push_back(genes[gene]);
  });
  std::vector<double> values;
  found.for_each_row("history/values", [&](Index at, std::span<const double> value) {
    if (at % stride == 0) values.push_back(value.front());
  });
  const Index hidden = hide_hopeless(values, found.number("best_value"));
  for (Index gene = 0; gene < shown; ++gene) {
    tried[gene].y = values;
    const std::string name = found.row_name("names", gene);
    const Series best{
        "best", Series::Mark::rings, found.numbers("best", {gene, gene + 1}), {found.number("best_value")}, page::ink};
    page.add(page::Plot{"Candidates, by " + name + (hidden > 0 ? fmt::format(", without the worst {}", hidden) : ""),
                        name,
                        value_name,
                        {tried[gene], best},
                        Scale::logarithmic_if_wide,
                        Scale::logarithmic_if_wide});
  }
}

void list_parameters(const Findings& found, page::Page& page) {
  const std::vector<double> best = found.numbers("best", {0, most_listed});
  const std::vector<double> errors =
      found.has("standard_errors") ? found.numbers("standard_errors", {0, most_listed}) : std::vector<double>();
  page::Table parameters{found.rows("best") > most_listed ? fmt::format("The first {} parameters", most_listed)
                                                          : "The best parameters"};
  for (Index gene = 0; gene < std::ssize(best); ++gene) {
    const std::string error = errors.empty() ? "" : " ± " + format_real(errors[gene], 3);
    parameters.rows.push_back({found.row_name("names", gene), format_real(best[gene], 8) + error});
  }
  page.add(parameters);
}

/// Each other objective against the first, and then each parameter along it.
void show_front(const Findings& found, page::Page& page) {
  const Index stride = divide_up(found.rows("front"), 1000);
  const auto columns_of = [&](const std::string& name) {
    std::vector<std::vector<double>> columns(std::min(found.shape(name).back(), most_plots));
    found.for_each_row(name, [&](Index at, std::span<const double> row) {
      for (std::size_t k = 0; k < columns.size() && at % stride == 0; ++k) columns[k].push_back(row[k]);
    });
    return columns;
  };
  const std::vector<std::vector<double>> values = columns_of("front_values");
  const auto plot = [&](const std::string& title, const std::string& name, const std::vector<double>& y) {
    page.add(
        page::Plot{title, found.column_name("front_values", 0), name, {{"", Series::Mark::dots, values.front(), y}}});
  };
  for (Index k = 1; k < std::ssize(values); ++k) plot("The front", found.column_name("front_values", k), values[k]);
  const std::vector<std::vector<double>> genes = columns_of("front");
  for (Index gene = 0; gene < std::ssize(genes) && page.has_room(); ++gene)
    plot(found.column_name("front", gene) + " along the front", found.column_name("front", gene), genes[gene]);
}

}  // namespace

void illustrate(KindOf kind_of, const Findings& found, page::Page& page) {
  if (found.has("front")) return show_front(found, page);
  const std::string task = found.setting("objective.stage.task");
  const std::string value_name = task.empty() ? "value" : found.setting("objective.result");
  if (found.has("fit/observed")) page.add(fit_plot(found));
  page.add(page::Plot{"Convergence",
                      "generation",
                      "best " + value_name,
                      {found.curve("history/best", 0)},
                      Scale::linear,
                      Scale::logarithmic_if_wide});
  list_parameters(found, page);
  if (found.has("history/values")) show_candidates(found, page, value_name);

  if (task.empty() || !found.has(tuned_prefix + value_name)) return;
  const Node stage{.form = Node::Form::map, .children = {{.form = Node::Form::scalar, .name = "task", .text = task}}};
  page.add_subheading(fmt::format("The {} stage with the best parameters", task));
  kind_of(stage, "").illustrate(found.within(tuned_prefix, "objective.stage."), page);
}

}  // namespace quinkit::evolve
