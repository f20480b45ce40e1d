#include <fmt/format.h>

#include <array>
#include <cmath>

#include "core/text.hpp"
#include "io/page/findings.hpp"
#include "io/page/page.hpp"
#include "solvers/neighbors/spec.hpp"
#include "tasks/lsh/task.hpp"

namespace quinkit::lsh {
namespace {

using page::Findings;

/// Evenly spaced.
std::vector<Index> example_rows(Index rows) {
  std::vector<Index> some(std::min<Index>(rows, 8));
  for (Index at = 0; at < std::ssize(some); ++at) some[at] = share(rows, std::ssize(some), at).begin;
  return some;
}

std::string data_row(const Findings& found, double row) { return found.row_name("keys", static_cast<Index>(row)); }

std::string measure_of(const Findings& found) {
  return found.metric("scores") == "euclidean" ? "distance"
         : found.setting("rerank") == "0"      ? "collisions"
                                               : "similarity";
}

page::Table example_neighbors(const Findings& found) {
  constexpr std::array ranks{"nearest", "second", "third", "fourth", "fifth"};
  const Index shown = std::min(std::ssize(ranks), row_width(found.shape("neighbors")));
  page::Table examples{"Examples, with their " + measure_of(found), {"query"}, {}, true};
  examples.header.insert(examples.header.end(), ranks.begin(), ranks.begin() + shown);
  for (const Index query : example_rows(found.rows("neighbors"))) {
    const std::vector<double> rows = found.numbers("neighbors", {query, query + 1});
    const std::vector<double> scores = found.numbers("scores", {query, query + 1});
    std::vector<std::string>& cells = examples.rows.emplace_back(1, found.row_name(found.row_keys("neighbors"), query));
    for (Index at = 0; at < shown; ++at)
      cells.push_back(rows[at] < 0 ? ""
                                   : fmt::format("{} ({:.3g})", shortened(data_row(found, rows[at]), 60), scores[at]));
  }
  return examples;
}

void show_what_went(const Findings& found, page::Page& page) {
  page::Bars shares{"What stays and what goes, in per cent", {}, {"kept", "dropped"}};
  const auto add = [&](const char* label, double kept, double all, const std::string& gone) {
    const double share = all > 0 ? 100 * (all - kept) / all : 0;
    shares.bars.push_back({label, {100 - share, share}, fmt::format("{:.1f}%: {}", share, gone)});
  };
  for (const auto& [label, name] : {std::pair("rows", "keep"), std::pair("queries", "keep_queries")}) {
    if (!found.has(name)) continue;
    double kept = 0;
    found.for_each_row(name, [&](Index, std::span<const double> keep) { kept += keep.front(); });
    const auto all = static_cast<double>(found.rows(name));
    add(label, kept, all, fmt::format("{:.0f}", all - kept));
  }
  if (found.has("text_bytes")) {
    const double kept = found.number("kept_bytes");
    add("bytes", kept, found.number("text_bytes"), format_bytes(found.number("text_bytes") - kept));
  }
  page.add(shares);
}

void show_pairs(const Findings& found, page::Page& page) {
  if (!found.has("pairs") || found.rows("pairs") == 0) return;
  page.add(page::histogram_plot("How alike the pairs are", measure_of(found), "pairs", found.histogram("scores")));
  const bool has_queries = found.has("keep_queries");
  page::Table examples{"Examples",
                       {has_queries ? "query" : "row", has_queries ? "row" : "its copy", measure_of(found)}};
  for (const Index pair : example_rows(found.rows("pairs"))) {
    const std::vector<double> rows = found.numbers("pairs", {pair, pair + 1});
    examples.rows.push_back({found.row_name(has_queries ? "queries/keys" : "keys", static_cast<Index>(rows[0])),
                             data_row(found, rows[1]),
                             fmt::format("{:.3g}", found.numbers("scores", {pair, pair + 1}).front())});
  }
  page.add(examples);
}

void show_largest_groups(const Findings& found, page::Page& page) {
  if (!found.has("largest/sizes") || found.rows("largest/sizes") == 0) return;
  const bool has_text = found.has("largest/excerpts");
  page::Table groups{"The largest groups", {"rows", "kept"}, {}, has_text, has_text};
  if (has_text) groups.header.emplace_back("how it starts");
  for (Index at = 0; at < found.rows("largest/sizes"); ++at) {
    groups.rows.push_back({fmt::format("{:.0f}", found.numbers("largest/sizes", {at, at + 1}).front()),
                           data_row(found, found.numbers("largest/keepers", {at, at + 1}).front())});
    if (has_text) groups.rows.back().push_back(found.row_name("largest/excerpts", at));
  }
  page.add(groups);
}

void show_recall(const Findings& found, page::Page& page) {
  if (!found.has("recall")) return;
  page::Bars recall{"Recall against exact search", {{"measured", {found.number("recall")}}}};
  const std::string given = found.setting("recall");
  if (!given.empty() || found.setting("index.stage").empty())
    recall.bars.push_back(
        {"target", {given.empty() ? neighbors::usual_recall(found.has("keep")) : std::stod(given)}, "", 7});
  page.add(recall);
}

}  // namespace

void illustrate(const Findings& found, page::Page& page) {
  if (found.has("keep")) {
    show_what_went(found, page);
    show_pairs(found, page);
  } else {
    // A distance of 0 is that of a copy.
    const auto unless_padding = [is_distance = found.metric("scores") == "euclidean"](double score, Index) {
      return score == 0 && !is_distance ? NAN : score;
    };
    page.add(page::histogram_plot("How near the neighbours are", measure_of(found), "neighbours",
                                  found.histogram("scores", unless_padding)));
  }
  show_recall(found, page);
  show_largest_groups(found, page);
  if (found.has("neighbors")) page.add(example_neighbors(found));
}

}  // namespace quinkit::lsh
