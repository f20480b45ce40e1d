#include "solvers/neighbors/duplicates/keepers.hpp"

#include "solvers/neighbors/duplicates/bucket_pairs.hpp"
#include "solvers/neighbors/lists.hpp"

namespace quinkit::neighbors {
namespace {

/// Calls `use` on all ranks, with some of their positions at a time.
void for_each_batch(const SharedRows& data, const std::function<void(Range)>& use) {
  const Index batch = batch_pairs * round_factor(data.comm());
  const Range mine{0, data.mine().size()};
  for (Index first = 0; data.comm().any(first < mine.end); first += batch)
    use(overlap(mine, Range{first, first + batch}));
}

struct Offer {
  Row label;
  Row row;
  double priority;
};

std::vector<Group> largest_of(std::vector<Group> groups) {
  constexpr std::size_t shown = 10;
  const auto end = groups.begin() + static_cast<Index>(std::min(shown, groups.size()));
  std::partial_sort(groups.begin(), end, groups.end(), [](const Group& a, const Group& b) {
    return a.size != b.size ? a.size > b.size : a.keeper < b.keeper;
  });
  return std::vector<Group>(groups.begin(), end);
}

}  // namespace

void choose_keepers(const SharedRows& data, const Groups& groups, const SearchSpec& spec, Duplicates& result) {
  const Index count = data.mine().size();
  // For the rows that are the lowest of their groups.
  std::vector<Row> best = rows_of(data.mine());
  std::vector<Row> sizes(count, 1);
  std::vector<double> highest(spec.priorities != nullptr ? count : 0);
  for (std::size_t at = 0; at < highest.size(); ++at) highest[at] = spec.get_priority(at);
  for_each_batch(data, [&](Range some) {
    std::vector<Offer> offers;
    for (Index at = some.begin; at < some.end; ++at) {
      const auto row = static_cast<Row>(data.first() + at);
      if (groups.labels[at] != row) offers.push_back(Offer{groups.labels[at], row, spec.get_priority(at)});
    }
    for (const Offer& offer : data.send_to_owners(offers, &Offer::label)) {
      const Index at = offer.label - data.first();
      ++sizes[at];
      if (highest.empty() || offer.priority < highest[at] || (offer.priority == highest[at] && offer.row > best[at]))
        continue;
      highest[at] = offer.priority;
      best[at] = offer.row;
    }
  });
  highest = std::vector<double>();

  result.keeper = Values<Index>(count);
  result.keep = Values<std::int8_t>(count);
  std::vector<Group> largest;
  for_each_batch(data, [&](Range some) {
    const std::vector<Row> labels(groups.labels.begin() + some.begin, groups.labels.begin() + some.end);
    const std::vector<Row> keepers = data.look_up(labels, [&](Row at) { return best[at]; });
    for (Index at = some.begin; at < some.end; ++at) {
      result.keeper[at] = keepers[at - some.begin];
      result.keep[at] = result.keeper[at] == data.first() + at ? 1 : 0;
      if (sizes[at] > 1) largest.push_back(Group{best[at], sizes[at]});
    }
    largest = largest_of(std::move(largest));
  });
  result.kept = data.comm().total(std::count(result.keep.begin(), result.keep.end(), 1));
  result.largest = largest_of(data.comm().gather_all(largest));
}

void score_keepers(const SharedRows& data, const std::vector<Row>& originals, const SearchSpec& spec,
                   const Pause& pause, Duplicates& result) {
  const SavedState* const earlier = spec.earlier && spec.earlier->has("keeper") ? spec.earlier.get() : nullptr;
  const Range known{0, earlier != nullptr ? earlier->rows_in("keeper") : 0};
  const Layout layout = data.local().layout;
  result.keeper_score = Values<double>(data.mine().size());
  for_each_batch(data, [&](Range some) {
    pause();
    const Range rows{data.first() + some.begin, data.first() + some.end};
    const Range old = overlap(rows, known).size() > 0 ? overlap(rows, known) : Range();
    const Array keepers = earlier != nullptr ? earlier->read_rows(data.comm(), "keeper", old) : Array();
    const Array scores = earlier != nullptr ? earlier->read_rows(data.comm(), "keeper_score", old) : Array();
    std::vector<Edge> edges;
    for (Index at = some.begin; at < some.end; ++at) {
      const Edge edge{static_cast<Row>(data.first() + at), static_cast<Row>(result.keeper[at])};
      const bool is_known = old.contains(edge.first) && keepers.data<Index>()[edge.first - old.begin] == edge.second;
      result.keeper_score[at] = is_known ? scores.data<double>()[edge.first - old.begin] : layout.score_of_equals();
      if (!is_known && edge.first != edge.second && originals[at] != edge.second) edges.push_back(edge);
    }
    for (const Pair& pair : score_edges(data, edges, spec.kernel))
      result.keeper_score[pair.rows.first - data.first()] = layout.flipped(pair.score);
  });
  result.distant =
      data.comm().total(std::count_if(result.keeper_score.begin(), result.keeper_score.end(), [&](double score) {
        return layout.flipped(score) < layout.flipped(spec.threshold.value_or(0));
      }));
}

}  // namespace quinkit::neighbors
