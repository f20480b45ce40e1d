#include "solvers/neighbors/exact/postings.hpp"

#include <numeric>

#include "core/threads.hpp"
#include "solvers/neighbors/tuning/costs.hpp"

namespace quinkit::neighbors {
namespace {

constexpr int most_common = 64;
/// In the unit of `Costs`.
constexpr double cost_of_entry = 100;
/// Bounds a block's memory.
constexpr double most_in_block = 1 << 24;

}  // namespace

std::optional<Postings> Postings::if_worthwhile(const SharedRows& data, Index queries, Index neighbors) {
  const Rows& rows = data.local();
  if (!rows.layout.is_sets() || rows.count() == 0) return {};
  const Costs costs{rows.layout, static_cast<double>(rows.count()), static_cast<double>(queries), data.mean_size()};
  const double all_pairs = costs.exact(neighbors, 0) / (is_host<Device> ? 1 : 16);
  // The index may turn out to be of no use, so it must cost little.
  if (8 * cost_of_entry * static_cast<double>(rows.entries()) > all_pairs) return {};
  Postings postings(data, all_pairs / costs.queries / (2 * costs.pair()));
  if (postings.choose_common_items(data, neighbors) > postings.most_candidates_) return {};
  return postings;
}

Postings::Postings(const SharedRows& data, double most_candidates) : most_candidates_(most_candidates) {
  const Rows& rows = data.local();
  const std::vector<std::uint64_t> features = rows.host_features();
  std::vector<std::pair<std::uint64_t, Row>> entries(features.size());
  for (Row row = 0; row < rows.count(); ++row) {
    for (Index at = rows.host_starts[row]; at < rows.host_starts[row + 1]; ++at)
      entries[at] = {features[at], data.first() + row};
  }
  std::ranges::sort(entries, {}, [](const auto& entry) { return entry.first; });
  holders_.reserve(entries.size());
  for (const auto& [feature, row] : entries) {
    if (items_.empty() || items_.back().feature != feature)
      items_.push_back(Item{feature, Range{std::ssize(holders_), std::ssize(holders_)}, 0});
    holders_.push_back(row);
    ++items_.back().holders.end;
  }
}

double Postings::choose_common_items(const SharedRows& data, Index neighbors) {
  const Rows& rows = data.local();
  const auto met_through = [&](const Item& item) {
    return static_cast<double>(item.holders.size()) * static_cast<double>(item.holders.size() - 1) /
           static_cast<double>(rows.count());
  };
  std::vector<Item> commonest(std::min<Index>(most_common, std::ssize(items_)));
  std::ranges::partial_sort_copy(items_, commonest,
                                 [](const Item& a, const Item& b) { return a.holders.size() > b.holders.size(); });
  std::vector<Head> masked(rows.count());
  for (Row row = 0; row < rows.count(); ++row) masked[row] = Head{0, row};
  for (int place = 0; place < std::ssize(commonest); ++place) {
    Item& item = commonest[place];
    item.bit = Mask{1} << (most_common - 1 - place);
    for (Index at = item.holders.begin; at < item.holders.end; ++at)
      masked[holders_[at] - data.first()].mask |= item.bit;
  }
  std::ranges::sort(masked, {}, &Head::mask);

  // Calls `take` with each run of rows that agree in the bits, and how many heads it has; a query may be one of them.
  const auto for_each_group = [&](Mask bits, const auto& take) {
    for (auto first = masked.begin(), last = first; first != masked.end(); first = last) {
      last =
          std::find_if(first, masked.end(), [&](const Head& head) { return ((head.mask ^ first->mask) & bits) != 0; });
      if ((first->mask & bits) != 0) take(std::span(first, last), std::min(last - first, neighbors + 1));
    }
  };
  double met = std::transform_reduce(items_.begin(), items_.end(), 0.0, std::plus(), met_through);
  double fewest = met;
  Mask bits = 0;
  Mask chosen = 0;
  for (const Item& item : commonest) {
    bits |= item.bit;
    met -= met_through(item);
    double all = met;
    for_each_group(bits, [&](std::span<Head>, Index heads) { all += static_cast<double>(heads); });
    if (all < fewest) std::tie(fewest, chosen) = std::pair(all, bits);
  }

  for (const Item& item : commonest) items_[find(item.feature) - items_.data()].bit = item.bit & chosen;
  for_each_group(chosen, [&](std::span<Head> group, Index heads) {
    std::ranges::nth_element(group, group.begin() + heads - 1, {},
                             [&](const Head& head) { return std::pair(rows.size(head.row), head.row); });
    for (const Head& head : group.first(heads)) heads_.push_back(Head{head.mask, data.first() + head.row});
  });
  return fewest;
}

const Postings::Item* Postings::find(std::uint64_t feature) const {
  const auto item = std::ranges::lower_bound(items_, feature, {}, &Item::feature);
  return item != items_.end() && item->feature == feature ? &*item : nullptr;
}

std::optional<HostLists> Postings::candidates(const Rows& queries, const std::vector<Row>& selves) const {
  constexpr Index block = 16;
  const std::vector<std::uint64_t> features = queries.host_features();
  std::vector<const Item*> items(features.size());
  HostLists found{std::vector<List>(queries.count())};
  std::vector<Index> rooms(queries.count(), std::ssize(heads_));
  for_each_block("quinkit::neighbors::find_items", queries.count(), block, [&](Range some, int) {
    for (Index query = some.begin; query < some.end; ++query) {
      for (Index at = queries.host_starts[query]; at < queries.host_starts[query + 1]; ++at) {
        items[at] = find(features[at]);
        if (items[at] != nullptr && items[at]->bit == 0) rooms[query] += items[at]->holders.size();
      }
    }
  });
  Index total = 0;
  for (Row query = 0; query < queries.count(); ++query) {
    found.lists[query] = List{total, 0, query};
    total += rooms[query];
  }
  const double most =
      2 * most_candidates_ * static_cast<double>(queries.count()) + static_cast<double>(queries.entries());
  if (static_cast<double>(total) > std::min(most, most_in_block)) return {};

  found.matches.resize(total);
  for_each_block("quinkit::neighbors::list_candidates", queries.count(), block, [&](Range some, int) {
    std::vector<Row> rows;
    for (List& list : std::span(found.lists).subspan(some.begin, some.size())) {
      rows.clear();
      Mask mask = 0;
      for (const Item* item : std::span(items).subspan(queries.host_starts[list.query], queries.size(list.query))) {
        if (item == nullptr) continue;
        mask |= item->bit;
        if (item->bit == 0)
          rows.insert(rows.end(), holders_.begin() + item->holders.begin, holders_.begin() + item->holders.end);
      }
      for (const Head& head : heads_) {
        if ((head.mask & mask) != 0) rows.push_back(head.row);
      }
      std::ranges::sort(rows);
      for (const Row row : std::span(rows.begin(), std::unique(rows.begin(), rows.end()))) {
        if (row != selves[list.query]) found.matches[list.begin + list.size++] = Match{0, row};
      }
    }
  });
  return found;
}

}  // namespace quinkit::neighbors
