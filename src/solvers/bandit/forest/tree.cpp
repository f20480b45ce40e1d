#include "solvers/bandit/forest/tree.hpp"

#include <numeric>
#include <queue>

#include "solvers/bandit/forest/splitter.hpp"

namespace quinkit::bandit {
namespace {

constexpr int deepest = 48;

/// About as many as a bootstrap would find.
std::vector<std::int32_t> draw_rows(const Training& training, Dice& dice) {
  const Index wanted =
      std::min(most_tree_rows, static_cast<Index>(std::ceil(0.6 * static_cast<double>(training.rows))));
  std::vector<std::int32_t> rows(wanted + 1);
  for (Index row = 0, taken = 0; taken < wanted; ++row) {
    rows[taken] = static_cast<std::int32_t>(row);
    taken += dice.below(training.rows - row) < wanted - taken ? 1 : 0;
  }
  rows.pop_back();
  return rows;
}

/// Splits the most rewarding node first, until the tree is as large as it may be.
class Grower {
 public:
  Grower(const Training& training, Draws draws, bool explores)
      : training_(training),
        explores_(explores),
        dice_(draws),
        rows_(draw_rows(training, dice_)),
        spare_(rows_.size()),
        splitter_(training, least_rows(), dice_) {}

  Tree grow() {
    open({0, std::ssize(rows_)}, 0);
    for (Index leaves = 1; !waiting_.empty() && leaves < most_leaves(training_.actions); ++leaves) {
      const Waiting next = waiting_.top();
      waiting_.pop();
      split(next);
    }
    const double total = std::accumulate(tree_.gains.begin(), tree_.gains.end(), 0.0);
    for (float& gain : tree_.gains) gain = total > 0 ? static_cast<float>(gain / total) : 0;
    fill_leaves();
    return std::move(tree_);
  }

 private:
  struct Waiting {
    Split split;
    std::int32_t node;
    int depth;

    bool operator<(const Waiting& other) const {
      return std::pair(split.gain, other.node) < std::pair(other.split.gain, node);
    }
  };

  /// A leaf of partial rewards needs rows for several actions.
  Index least_rows() const {
    const auto rows = static_cast<double>(rows_.size());
    return std::max<Index>(1, static_cast<Index>(training_.is_partial ? std::sqrt(rows) / 16 : rows / 32768));
  }

  std::span<std::int32_t> rows_of(Index node) {
    return std::span(rows_).subspan(spans_[node].begin, spans_[node].size());
  }

  void open(Range span, int depth) {
    const auto node = static_cast<std::int32_t>(tree_.nodes.size());
    tree_.nodes.push_back(leaf_node(0));
    tree_.gains.push_back(0);
    spans_.push_back(span);
    if (depth == deepest) return;
    if (const Split split = splitter_.find(rows_of(node)); split.gain >= 0) waiting_.push({split, node, depth});
  }

  void split(const Waiting& at) {
    const Node node = split_node(static_cast<std::int32_t>(tree_.nodes.size()), at.split.feature, at.split.bin,
                                 at.split.missing_goes_left);
    tree_.nodes[at.node] = node;
    tree_.gains[at.node] = at.split.gain;
    const std::span<std::int32_t> rows = rows_of(at.node);
    const std::uint8_t* const bins = &training_.bins[at.split.feature];
    const Index features = training_.features;
    // The side is found first, as the loads would otherwise wait for each other's stores.
    for (std::int32_t& row : rows) row ^= -goes_right(node, bins[row * features]);
    Index left = 0;
    Index right = 0;
    for (const std::int32_t marked : rows) {
      rows[left] = marked;
      spare_[right] = ~marked;
      left += marked >= 0 ? 1 : 0;
      right += marked >= 0 ? 0 : 1;
    }
    std::copy_n(spare_.begin(), right, rows.begin() + left);
    const Range span = spans_[at.node];
    open({span.begin, span.begin + left}, at.depth + 1);
    open({span.begin + left, span.end}, at.depth + 1);
  }

  /// Each action's sum over a node's rows, and how many of those know it.
  void add_up(Index node, double* sums, double* counts) {
    const Index actions = training_.actions;
    for (const std::int32_t row : rows_of(node)) {
      const float* const rewards = &training_.rewards[row * actions];
      for (Index action = 0; action < actions; ++action) {
        sums[action] += std::isnan(rewards[action]) ? 0 : rewards[action];
        counts[action] += std::isnan(rewards[action]) ? 0 : 1;
      }
    }
  }

  void fill_leaves() {
    const Index actions = training_.actions;
    const Index nodes = std::ssize(tree_.nodes);
    std::vector<double> values(nodes * actions);
    std::vector<double> counts(values.size());
    for (Index node = 0; node < nodes; ++node) {
      if (is_leaf(tree_.nodes[node])) add_up(node, &values[node * actions], &counts[node * actions]);
    }
    if (training_.is_partial) shrink(values, counts);
    tree_.leaves.resize((nodes + 1) / 2 * actions);
    for (std::int32_t node = 0, leaf = 0; node < nodes; ++node) {
      if (!is_leaf(tree_.nodes[node])) continue;
      for (Index at = 0; at < actions; ++at) {
        const double count = training_.is_partial ? 1 : std::max(counts[node * actions + at], 1.0);
        tree_.leaves[leaf * actions + at] = static_cast<float>(values[node * actions + at] / count);
      }
      tree_.nodes[node] = leaf_node(leaf++);
    }
  }

  /// Turns the leaves' sums into means in which the parent's mean counts as one more row.
  void shrink(std::vector<double>& values, std::vector<double>& counts) {
    const Index actions = training_.actions;
    for (Index node = std::ssize(tree_.nodes) - 1; node >= 0; --node) {
      const Index left = tree_.nodes[node].next * actions;
      for (Index at = 0; at < actions && !is_leaf(tree_.nodes[node]); ++at) {
        values[node * actions + at] = values[left + at] + values[left + actions + at];
        counts[node * actions + at] = counts[left + at] + counts[left + actions + at];
      }
    }
    const auto settle = [&](Index at, double prior, double doubt) {
      if (explores_) prior += doubt * training_.spread * normal_from(dice_.word());
      values[at] = (values[at] + prior) / (counts[at] + 1);
    };
    const double mean = std::accumulate(values.begin(), values.begin() + actions, 0.0) /
                        std::max(std::accumulate(counts.begin(), counts.begin() + actions, 0.0), 1.0);
    for (Index at = 0; at < actions; ++at) settle(at, mean, 2);
    for (Index node = 0; node < std::ssize(tree_.nodes); ++node) {
      for (Index at = 0; at < 2 * actions && !is_leaf(tree_.nodes[node]); ++at)
        settle(tree_.nodes[node].next * actions + at, values[node * actions + at % actions], 0.1);
    }
  }

  const Training& training_;
  bool explores_;
  Dice dice_;
  /// Each node's are together, and ascend.
  std::vector<std::int32_t> rows_;
  std::vector<std::int32_t> spare_;
  std::vector<Range> spans_;
  Splitter splitter_;
  std::priority_queue<Waiting> waiting_;
  Tree tree_;
};

}  // namespace

Tree grow_tree(const Training& training, Draws draws, bool explores) {
  return Grower(training, draws, explores).grow();
}

}  // namespace quinkit::bandit
