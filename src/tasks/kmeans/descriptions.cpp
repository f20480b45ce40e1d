#include "tasks/kmeans/descriptions.hpp"

#include <fmt/format.h>

#include <numeric>

#include "core/text.hpp"
#include "core/threads.hpp"
#include "io/page/markup.hpp"

namespace quinkit::kmeans {
namespace {

/// In quotes only if a terminal could not show it as it is.
std::string printable(const std::string& text) {
  const std::string quoted = in_quotes(text);
  return quoted == "'" + text + "'" ? text : quoted;
}

template <class T>
std::vector<Distinction> distinctions_of(std::span<const T> centroid, const std::vector<double>& mean, Index most,
                                         bool only_high) {
  // Among equals, as when there is one cluster, the larger value tells more.
  const auto rank = [&](const Distinction& each) {
    return std::pair(only_high ? each.offset : std::abs(each.offset), centroid[each.column]);
  };
  std::vector<Distinction> best;
  for (Index column = 0; column < std::ssize(centroid); ++column) {
    const Distinction next{column, centroid[column] - mean[column]};
    if (only_high ? centroid[column] <= 0 || next.offset < 0 : next.offset == 0) continue;
    if (std::ssize(best) == most && rank(next) <= rank(best.back())) continue;
    best.insert(std::ranges::upper_bound(best, rank(next), std::greater(), rank), next);
    best.resize(std::min(std::ssize(best), most));
  }
  return best;
}

}  // namespace

std::vector<std::vector<Distinction>> find_distinctions(const Array& centroids, const std::vector<Index>& sizes,
                                                        Index most, bool only_high) {
  const Index width = centroids.width();
  const auto rows = static_cast<double>(std::accumulate(sizes.begin(), sizes.end(), Index{0}));
  std::vector<std::vector<Distinction>> all(sizes.size());
  with_real(centroids.element(), [&](auto zero) {
    const auto row = [&](Index cluster) {
      return centroids.values<const decltype(zero)>().subspan(cluster * width, width);
    };
    std::vector<double> mean(width);
    const Index columns_at_once = round_up(divide_up(1 << 18, std::ssize(sizes)), 64);
    for_each_block("quinkit::kmeans::mean_centroid", width, columns_at_once, [&](Range columns, int) {
      for (Index cluster = 0; cluster < std::ssize(sizes); ++cluster) {
        const double share = static_cast<double>(sizes[cluster]) / rows;
        const auto own = row(cluster);
        for (Index column = columns.begin; column < columns.end; ++column) mean[column] += share * own[column];
      }
    });
    for_each_block("quinkit::kmeans::distinctions", std::ssize(all), divide_up(1 << 13, width), [&](Range some, int) {
      for (Index cluster = some.begin; cluster < some.end; ++cluster)
        all[cluster] = distinctions_of(row(cluster), mean, most, only_high);
    });
  });
  return all;
}

std::vector<std::string> describe_by_columns(const std::vector<std::vector<Distinction>>& distinctions,
                                             const std::function<std::string(Index)>& name_of, const Array* profiles,
                                             const std::vector<Index>& shares) {
  const auto describe = [&](Index cluster) {
    const std::vector<Distinction>& own = distinctions[cluster];
    std::vector<std::string> parts;
    for (const auto& [column, offset] : own) {
      if (std::abs(offset) <= std::abs(own.front().offset) / 10) break;
      std::string& part = parts.emplace_back((offset > 0 ? "high " : "low ") + printable(name_of(column)));
      if (profiles == nullptr) continue;
      const double value = with_real(profiles->element(), [&, at = column](auto zero) -> double {
        return profiles->data<decltype(zero)>()[cluster * profiles->width() + at];
      });
      part += std::ranges::binary_search(shares, column) ? fmt::format(" ({:.0f}%)", 100 * std::abs(value))
                                                         : fmt::format(" ({})", page::format_short(value));
    }
    return join(parts);
  };
  std::vector<std::string> descriptions(distinctions.size());
  for_each_block("quinkit::kmeans::describe", std::ssize(descriptions), 64, [&](Range some, int) {
    for (Index cluster = some.begin; cluster < some.end; ++cluster) descriptions[cluster] = describe(cluster);
  });
  return descriptions;
}

std::vector<std::string> describe_by_terms(const Array& top_terms) {
  std::vector<std::string> descriptions;
  for (Index cluster = 0; cluster < top_terms.total_rows(); ++cluster) {
    std::vector<std::string> terms;
    for (Index at = 0; at < top_terms.width(); ++at) {
      const std::string term(top_terms.text(cluster * top_terms.width() + at));
      if (!term.empty()) terms.push_back(printable(term));
    }
    descriptions.push_back(join(terms));
  }
  return descriptions;
}

std::vector<std::string> list_clusters(const std::vector<std::string>& descriptions, const std::vector<Index>& sizes) {
  constexpr std::size_t few = 12;
  constexpr std::size_t most = 1000;
  std::vector<Index> order(descriptions.size());
  std::ranges::iota(order, 0);
  if (order.size() > few) std::ranges::stable_sort(order, std::greater(), [&](Index at) { return sizes[at]; });
  std::vector<std::string> lines;
  for (const Index cluster : std::span(order).first(std::min(order.size(), most))) {
    if (descriptions[cluster].empty()) continue;
    lines.push_back(fmt::format("cluster {}, {}: {}", cluster, counted(sizes[cluster], "row"),
                                shortened(descriptions[cluster], 200)));
  }
  return lines;
}

}  // namespace quinkit::kmeans
