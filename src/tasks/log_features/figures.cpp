#include <cmath>

#include "io/page/findings.hpp"
#include "io/page/markup.hpp"
#include "io/page/page.hpp"
#include "tasks/log_features/features.hpp"
#include "tasks/log_features/task.hpp"

namespace quinkit::log_features {

void illustrate(const page::Findings& found, page::Page& page) {
  constexpr Index most_listed = 12;
  const Index rows = found.rows("features");
  if (rows > most_listed) {
    for (Index feature = 0; feature < std::ssize(feature_names); ++feature) {
      const auto pick = [&](double value, Index column) { return column == feature ? value : NAN; };
      page.add(page::histogram_plot(feature_names.at(feature), "", found.has("keys") ? "events" : "logs",
                                    found.histogram("features", pick)));
    }
    return;
  }
  page::Table table{"Features", {"log"}, {}, true};
  table.header.insert(table.header.end(), feature_names.begin(), feature_names.end());
  found.for_each_row("features", [&](Index row, std::span<const double> values) {
    std::vector<std::string>& cells = table.rows.emplace_back(1, found.row_name(found.row_keys("features"), row));
    for (const double value : values) cells.push_back(page::format_short(value));
  });
  page.add(table);
}

}  // namespace quinkit::log_features
