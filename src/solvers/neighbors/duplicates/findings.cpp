#include "solvers/neighbors/duplicates/findings.hpp"

#include "solvers/neighbors/duplicates/direct_linkage.hpp"
#include "solvers/neighbors/duplicates/keepers.hpp"

namespace quinkit::neighbors {

std::vector<Row> seconds_of(const std::vector<Edge>& edges) {
  std::vector<Row> seconds(edges.size());
  std::transform(edges.begin(), edges.end(), seconds.begin(), [](const Edge& edge) { return edge.second; });
  return seconds;
}

Findings::Findings(const SharedRows& data, const SearchSpec& spec, Index repeats)
    : groups(data),
      originals(groups.labels),
      pairs(
          data.comm(), spec.lists_pairs, spec.most_pairs, [&data](Row row) { return data.owner(row); }, repeats),
      data_(data),
      comm_(data.comm()),
      spec_(spec) {
  if (!spec.earlier) return;
  read_rows(*spec.earlier, "groups", groups.labels);
  pairs.restore(*spec.earlier);
}

void Findings::unite(const std::vector<Pair>& found) {
  std::vector<Edge> edges(found.size());
  std::transform(found.begin(), found.end(), edges.begin(), [](const Pair& pair) { return pair.rows; });
  groups.unite(std::move(edges));
}

void Findings::save(Arrays& state) {
  pairs.save(state);
  state["groups"] = as_array(groups.labels);
  state["originals"] = as_array(originals);
}

void Findings::restore(const SavedState& saved) {
  read_rows(saved, "groups", groups.labels);
  if (saved.has("originals")) read_rows(saved, "originals", originals);
  pairs.restore(saved);
}

Duplicates Findings::conclude(const Pause& pause) {
  Duplicates result;
  choose_keepers(data_, groups, spec_, result);
  score_keepers(data_, originals, spec_, pause, result);
  pairs.remove_repeats();
  list_copies();
  if (spec_.linkage == Linkage::direct) apply_direct_linkage(data_, groups, pairs, spec_, pause, result);
  static_cast<Pairs&>(result) = pairs.conclude();
  result.groups = values_of<Index>(as_array(groups.labels).part(data_.mine()));
  for (Row at = 0; at < data_.mine().size(); ++at) result.empty += data_.size(at) == 0 ? 1 : 0;
  result.empty = comm_.total(result.empty);
  return result;
}

double Findings::share_found(std::vector<Edge> edges) const {
  edges = data_.send_to_owners(edges, &Edge::first);
  const std::vector<Row> labels = groups.labels_of(seconds_of(edges));
  Index hits = 0;
  for (std::size_t at = 0; at < edges.size(); ++at) {
    hits += pairs.is_open() ? std::ranges::binary_search(pairs.mine(), edges[at], {}, &Pair::rows)
                            : labels[at] == groups.labels[edges[at].first - data_.first()];
  }
  hits = comm_.total(hits);
  const Index wanted = comm_.total(std::ssize(edges));
  return wanted > 0 ? static_cast<double>(hits) / static_cast<double>(wanted) : 1;
}

Array Findings::as_array(const std::vector<Row>& rows) const {
  return Array::in_parts(element_of<Index>, Shape{data_.total()}, data_.mine(), [this, &rows](Range some) {
    Array array = Array::distributed(element_of<Index>, Shape{data_.total()}, some);
    std::copy_n(rows.begin() + (some.begin - data_.first()), some.size(), array.data<Index>());
    return array;
  });
}

void Findings::read_rows(const SavedState& saved, const std::string& name, std::vector<Row>& rows) const {
  const Range known = overlap(data_.mine(), Range{0, saved.rows_in(name)});
  const Array array = saved.read_rows(comm_, name, known.size() > 0 ? known : Range());
  std::transform(array.data<Index>(), array.data<Index>() + known.size(), rows.begin(),
                 [](Index row) { return static_cast<Row>(row); });
}

void Findings::list_copies() {
  std::vector<Edge> copies;
  for (Row row = data_.first(); row < data_.mine().end && pairs.is_open(); ++row) {
    if (originals[row - data_.first()] != row) copies.push_back(Edge{originals[row - data_.first()], row});
  }
  if (!pairs.make_room(std::ssize(copies))) return;
  copies = comm_.gather_all(copies);
  std::sort(copies.begin(), copies.end());
  const auto copies_of = [&](Row row) {
    return std::span<const Edge>(std::ranges::lower_bound(copies, row, {}, &Edge::first),
                                 std::ranges::upper_bound(copies, row, {}, &Edge::first));
  };
  std::vector<Row> with_copies;
  Index count = 0;
  for (const Edge& copy : copies) {
    if (!data_.mine().contains(copy.first) || (!with_copies.empty() && with_copies.back() == copy.first)) continue;
    const Index size = std::ssize(copies_of(with_copies.emplace_back(copy.first)));
    count += size * (size + 1) / 2;
  }
  for (const Pair& pair : pairs.mine())
    count += (1 + std::ssize(copies_of(pair.rows.first))) * (1 + std::ssize(copies_of(pair.rows.second))) - 1;
  if (!pairs.make_room(count)) return;

  const Layout layout = data_.local().layout;
  const double of_equals = layout.flipped(layout.score_of_equals());
  std::vector<Pair> more;
  const auto pair_with = [&](Row row, std::span<const Edge> others, double score) {
    for (const Edge& other : others) more.push_back(Pair{ascending(row, other.second), score});
  };
  for (const Row original : with_copies) {
    const std::span<const Edge> own = copies_of(original);
    pair_with(original, own, of_equals);
    for (std::size_t at = 0; at < own.size(); ++at) pair_with(own[at].second, own.subspan(at + 1), of_equals);
  }
  for (const Pair& pair : pairs.mine()) {
    const std::span<const Edge> others = copies_of(pair.rows.second);
    pair_with(pair.rows.first, others, pair.score);
    pair_with(pair.rows.second, copies_of(pair.rows.first), pair.score);
    for (const Edge& copy : copies_of(pair.rows.first)) pair_with(copy.second, others, pair.score);
  }
  pairs.add(more);
  originals = rows_of(data_.mine());
}

}  // namespace quinkit::neighbors
