#include "solvers/neighbors/duplicates/groups.hpp"

namespace quinkit::neighbors {

Groups::Groups(const SharedRows& data) : labels(rows_of(data.mine())), data_(data) {}

void Groups::unite(std::vector<Edge> edges) {
  // Each round hangs every group under the lowest that it touches, if that is lower.
  while (data_.comm().any(!edges.empty())) {
    std::vector<Row> ends;
    ends.reserve(2 * edges.size());
    for (const Edge& edge : edges) ends.insert(ends.end(), {edge.first, edge.second});
    ends = labels_of(ends);
    edges.clear();
    for (std::size_t at = 0; at < ends.size(); at += 2) {
      if (ends[at] != ends[at + 1])
        edges.push_back(Edge{std::min(ends[at], ends[at + 1]), std::max(ends[at], ends[at + 1])});
    }
    if (!data_.comm().any(!edges.empty())) return;
    for (const Edge& edge : data_.send_to_owners(edges, &Edge::second)) {
      Row& label = labels[edge.second - data_.first()];
      label = std::min(label, edge.first);
    }
    shorten_paths();
  }
}

void Groups::shorten_paths() {
  for (bool changed = true; changed;) {
    std::vector<Index> remote;
    std::vector<Row> parents;
    for (Index at = 0; at < std::ssize(labels); ++at) {  // a label is never above its row, so one pass serves here
      if (labels[at] >= data_.first()) {
        labels[at] = labels[labels[at] - data_.first()];
      }
      if (labels[at] < data_.first()) {
        remote.push_back(at);
        parents.push_back(labels[at]);
      }
    }
    const std::vector<Row> above = labels_of(parents);
    for (std::size_t i = 0; i < remote.size(); ++i) labels[remote[i]] = above[i];
    changed = data_.comm().any(above != parents);
  }
}

}  // namespace quinkit::neighbors
