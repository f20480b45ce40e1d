#include "solvers/bandit/forest/forest.hpp"

#include <numeric>

#include "core/error.hpp"
#include "core/threads.hpp"
#include "solvers/bandit/forest/tree.hpp"

namespace quinkit::bandit {
namespace {

template <class T>
std::vector<T> part_of(const std::vector<T>& values, Index begin, Index end) {
  return {values.begin() + begin, values.begin() + end};
}

Tree tree_of(const Model& model, Index tree) {
  const Forest& forest = model.forest;
  const Index begin = forest.firsts[tree];
  const Index end = forest.firsts[tree + 1];
  return {part_of(forest.nodes, begin, end), part_of(forest.gains, begin, end),
          part_of(forest.leaves, (begin + tree) / 2 * model.actions, (end + tree + 1) / 2 * model.actions)};
}

/// Some of its trees, with `firsts` holding their sizes. The part with the first tree has the edges, and then the
/// offset.
Forest grow_part(const Fit& fit, Range some, const Model& earlier, Index trees, bool explores) {
  Forest part;
  if (some.size() == 0) return part;
  const Training training(fit.examples, earlier.forest);
  const Index renewed = earlier.forest.trees() == 0
                            ? trees
                            : divide_up(trees * training.rows, std::max<Index>(training.rows + earlier.rows_seen, 1));
  std::vector<Tree> grown(some.size());
  for_each_block("quinkit::bandit::grow", some.size(), 1, [&](Range one, int) {
    const Index tree = some.begin + one.begin;
    const auto bits = fit.random.bits(tree);
    grown[one.begin] = shuffled(tree, trees, fit.random.bits(trees)[0]) < renewed
                           ? grow_tree(training, {static_cast<Word>(bits[0]), static_cast<Word>(bits[1])}, explores)
                           : tree_of(earlier, tree);
  });
  for (const Tree& tree : grown) {
    part.firsts.push_back(static_cast<std::int32_t>(tree.nodes.size()));
    part.nodes.insert(part.nodes.end(), tree.nodes.begin(), tree.nodes.end());
    part.gains.insert(part.gains.end(), tree.gains.begin(), tree.gains.end());
    part.leaves.insert(part.leaves.end(), tree.leaves.begin(), tree.leaves.end());
  }
  if (some.begin > 0) return part;
  part.edges = training.edges;
  part.edges.push_back(training.offset);
  return part;
}

void join_parts(const Communicator& comm, Forest& forest) {
  const auto join = [&](auto& values) {
    if (comm.size() > 1) values = comm.gather_all(values);
  };
  join(forest.firsts);
  join(forest.nodes);
  join(forest.gains);
  join(forest.leaves);
  join(forest.edges);
  forest.firsts.push_back(0);
  std::exclusive_scan(forest.firsts.begin(), forest.firsts.end(), forest.firsts.begin(), 0);
  forest.offset = forest.edges.back();
  forest.edges.pop_back();
}

}  // namespace

std::vector<Forest> grow_forests(const Communicator& comm, const std::vector<Fit>& fits, const Model& earlier,
                                 Index trees, bool explores) {
  const Range mine = comm.my_share(std::ssize(fits) * trees);
  std::vector<Forest> forests(fits.size());
  comm.interruptibly(INFINITY, [&] {
    for (Index at = 0; at < std::ssize(fits); ++at) {
      const Range some = overlap({mine.begin - at * trees, mine.end - at * trees}, {0, trees});
      forests[at] = grow_part(fits[at], some, earlier, trees, explores);
    }
  });
  for (Forest& forest : forests) {
    join_parts(comm, forest);
    forest.explores = explores;
  }
  return forests;
}

void check_forest(const Model& model) {
  const Forest& forest = model.forest;
  const Index nodes = std::ssize(forest.nodes);
  const auto is_sound = [&](Index tree) {
    const Index size = Index{forest.firsts[tree + 1]} - forest.firsts[tree];
    if (size % 2 != 1 || forest.firsts[tree + 1] > nodes) return false;
    for (Index at = 0; at < size; ++at) {
      const Node node = forest.nodes[forest.firsts[tree] + at];
      const unsigned bin = (node.test & 255) - (node.test >> 8 & 1);
      if (feature_of(node) >= model.features || bin >= edge_count) return false;
      if (is_leaf(node) ? ~node.next > size / 2 : node.next <= at || node.next >= size - 1) return false;
    }
    return true;
  };
  bool fits = forest.firsts.front() == 0 && forest.firsts.back() == nodes && std::ssize(forest.gains) == nodes &&
              std::ssize(forest.leaves) == (nodes + forest.trees()) / 2 * model.actions &&
              std::ssize(forest.edges) == model.features * edge_count;
  for (Index tree = 0; fits && tree < forest.trees(); ++tree) fits = is_sound(tree);
  if (!fits) refuse("the model's forest is damaged, or does not fit its actions and features");
}

std::vector<double> Forest::importances() const {
  std::vector<double> shares(edges.size() / edge_count);
  for (std::size_t at = 0; at < nodes.size(); ++at) shares[feature_of(nodes[at])] += gains[at];
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share = total > 0 ? share / total : 0;
  return shares;
}

}  // namespace quinkit::bandit
