#include <fmt/format.h>

#include <numeric>

#include "core/text.hpp"
#include "io/page/findings.hpp"
#include "io/page/page.hpp"
#include "tasks/bandit/task.hpp"

namespace quinkit::bandit {
namespace {

using page::Findings;

page::Bars action_shares(const Findings& found) {
  std::vector<double> shares(found.rows("action_names"));
  const auto rows = static_cast<double>(found.rows("actions"));
  found.for_each_row("actions", [&](Index, std::span<const double> action) {
    shares.at(static_cast<std::size_t>(action.front())) += 100 / rows;
  });
  std::vector<Index> order(shares.size());
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, [&](Index a, Index b) { return shares[a] > shares[b]; });

  constexpr Index most_named = 11;
  page::Bars bars{"How often each action was chosen"};
  for (Index at = 0; at < std::ssize(order); ++at) {
    if (at < most_named) bars.bars.push_back({found.row_name("action_names", order[at]), {0}});
    if (at == most_named) bars.bars.push_back({counted(std::ssize(order) - at, "other"), {0}, "", 7});
    page::Bar& bar = bars.bars.back();
    bar.text = fmt::format("{:.1f}%", bar.parts.front() += shares[order[at]]);
  }
  return bars;
}

page::Bars importances(const Findings& found) {
  const std::vector<double> shares = found.numbers("importances", {0, found.rows("importances")});
  std::vector<Index> order(shares.size());
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, [&](Index a, Index b) { return shares[a] > shares[b]; });
  order.resize(std::min<std::size_t>(order.size(), 12));
  page::Bars bars{"Which features decide"};
  for (const Index at : order) {
    bars.bars.push_back(
        {found.has("model/features") ? found.row_name("model/features", at) : fmt::format("column {}", at),
         {shares[at]},
         fmt::format("{:.1f}%", 100 * shares[at])});
  }
  return bars;
}

void compare_with_baselines(const Findings& found, page::Page& page, const std::string& title) {
  const std::string single =
      "always " + found.row_name("action_names", static_cast<Index>(found.number("baselines/single_best_action")));
  const auto over_rows = [&](const std::string& name, const std::string& result) {
    const Range all{0, found.rows(result)};
    return page::Series{name, page::Series::Mark::line, found.numbers("history/rows", all), found.numbers(result, all)};
  };
  page.add(page::Plot{"Regret against an oracle",
                      "rows played",
                      "regret so far",
                      {over_rows("the policy", "history/regret"), over_rows(single, "history/single_best_regret")},
                      page::Scale::from_zero,
                      page::Scale::from_zero});
  page.add(page::Bars{title,
                      {{"the policy", {found.number("mean_reward")}},
                       {single, {found.number("baselines/single_best")}, "", 1},
                       {"an oracle", {found.number("baselines/oracle")}, "", 7}}});
}

}  // namespace

void illustrate(const Findings& found, page::Page& page) {
  const std::string title = found.number("model/minimize") != 0 ? "Mean cost" : "Mean reward";
  if (found.has("history/regret")) compare_with_baselines(found, page, title);
  if (found.has("estimates/dr")) {
    page::Bars estimates{title + ", with 95% intervals"};
    for (const std::string name : {"dr", "snips", "ips", "replay"})
      estimates.bars.push_back(
          {name, {found.number("estimates/" + name)}, "", 0, found.numbers("intervals/" + name, {0, 2})});
    estimates.bars.push_back({"as logged", {found.number("baselines/logged")}, "", 1});
    page.add(estimates);
  }
  page.add(action_shares(found));
  if (found.has("importances")) page.add(importances(found));
}

}  // namespace quinkit::bandit
