#include "solvers/neighbors/duplicates/direct_linkage.hpp"

#include <unordered_map>
#include <unordered_set>

#include "solvers/neighbors/duplicates/bucket_pairs.hpp"
#include "solvers/neighbors/lists.hpp"

namespace quinkit::neighbors {
namespace {

/// The rounds that precede the use of the pair list. They make most results independent of whether pairs are listed.
constexpr int min_round_count = 4;

struct RankedRow {
  Row row = no_row;
  Row component = no_row;
  double priority = 0;

  bool precedes(const RankedRow& other) const {
    return priority != other.priority ? priority > other.priority : row < other.row;
  }
};

/// A pair of undecided rows, of which `earlier` precedes `later`.
struct OrderedPair {
  RankedRow earlier;
  Row later;
  double score;
};

class DirectLinkage {
 public:
  DirectLinkage(const SharedRows& data, const Groups& groups, const SearchSpec& spec, Duplicates& result)
      : data_(data), groups_(groups), spec_(spec), layout_(data.local().layout), result_(result) {
    for (Row index = 0; index < data.mine().size(); ++index) {
      if (!is_within_threshold(result.keeper_score[index])) undecided_.push_back(index);
    }
  }

  bool has_undecided_rows() const { return data_.comm().any(!undecided_.empty()); }

  void run_round(const Pause& pause) {
    const std::unordered_map<Row, Row> leaders = find_leaders();
    const Range all_rows{0, std::ssize(undecided_)};
    const Index batch_size = batch_pairs * round_factor(data_.comm());
    std::vector<Row> remaining;
    for (Index first = 0; data_.comm().any(first < all_rows.end); first += batch_size) {
      pause();
      const Range batch = overlap(all_rows, Range{first, first + batch_size});
      std::vector<Edge> edges;
      for (Index item = batch.begin; item < batch.end; ++item) {
        const Row index = undecided_[item];
        const Edge edge{data_.first() + index, leaders.at(groups_.labels[index])};
        edge.first == edge.second ? keep_row(index) : edges.push_back(edge);
      }
      for (const Pair& pair : score_edges(data_, edges, spec_.kernel)) {
        const double score = layout_.flipped(pair.score);
        is_within_threshold(score) ? drop_row(Pair{pair.rows, score})
                                   : remaining.push_back(pair.rows.first - data_.first());
      }
    }
    undecided_ = std::move(remaining);
  }

  /// `pairs` has the pairs whose first row is on this rank. One rank runs the greedy selection of each component.
  void decide_from_pairs(const std::vector<Pair>& pairs) {
    std::vector<OrderedPair> ordered = data_.send_to_owners(
        order_undecided_pairs(pairs), [](const OrderedPair& pair) { return pair.earlier.component; });
    std::ranges::sort(ordered,
                      [](const OrderedPair& a, const OrderedPair& b) { return a.earlier.precedes(b.earlier); });
    std::unordered_set<Row> dropped_rows;
    std::vector<Pair> decisions;
    for (const OrderedPair& pair : ordered) {
      if (!dropped_rows.contains(pair.earlier.row) && dropped_rows.insert(pair.later).second)
        decisions.push_back(Pair{Edge{pair.later, pair.earlier.row}, pair.score});
    }
    for (const Row index : undecided_) keep_row(index);
    for (const Pair& pair : data_.send_to_owners(decisions, [](const Pair& each) { return each.rows.first; }))
      drop_row(pair);
    undecided_.clear();
  }

 private:
  bool is_within_threshold(double reported_score) const {
    return layout_.flipped(reported_score) >= layout_.flipped(spec_.threshold.value_or(0));
  }

  RankedRow get_ranked_row(Row index) const {
    return RankedRow{data_.first() + index, groups_.labels[index], spec_.get_priority(index)};
  }

  /// The first undecided row of each component that has an undecided row on this rank.
  std::unordered_map<Row, Row> find_leaders() const {
    std::unordered_map<Row, RankedRow> first_rows;
    const auto insert_row = [&](const RankedRow& row) {
      RankedRow& first = first_rows.try_emplace(row.component, row).first->second;
      if (row.precedes(first)) first = row;
    };
    for (const Row index : undecided_) insert_row(get_ranked_row(index));
    std::vector<RankedRow> candidates;
    std::vector<Row> components;
    for (const auto& [component, row] : first_rows) {
      components.push_back(component);
      candidates.push_back(row);
    }
    for (const RankedRow& row : data_.send_to_owners(candidates, &RankedRow::component)) insert_row(row);
    const std::vector<Row> rows =
        data_.look_up(components, [&](Row index) { return first_rows.at(data_.first() + index).row; });
    std::unordered_map<Row, Row> leaders;
    for (std::size_t item = 0; item < rows.size(); ++item) leaders.emplace(components[item], rows[item]);
    return leaders;
  }

  std::vector<OrderedPair> order_undecided_pairs(const std::vector<Pair>& all_pairs) const {
    std::vector<bool> is_undecided(data_.mine().size());
    for (const Row index : undecided_) is_undecided[index] = true;
    std::vector<Pair> pairs;
    std::vector<Row> second_rows;
    for (const Pair& pair : all_pairs) {
      if (!is_undecided[pair.rows.first - data_.first()]) continue;
      pairs.push_back(pair);
      second_rows.push_back(pair.rows.second);
    }
    const std::vector<RankedRow> seconds =
        data_.ask_about<RankedRow>(second_rows, 1, [&](const std::vector<Row>& indices, std::vector<RankedRow>& rows) {
          for (std::size_t item = 0; item < indices.size(); ++item)
            rows[item] = is_undecided[indices[item]] ? get_ranked_row(indices[item]) : RankedRow();
        });
    std::vector<OrderedPair> ordered;
    for (std::size_t item = 0; item < pairs.size(); ++item) {
      const RankedRow first = get_ranked_row(pairs[item].rows.first - data_.first());
      const RankedRow second = seconds[item];
      if (second.row == no_row) continue;
      ordered.push_back(first.precedes(second) ? OrderedPair{first, second.row, pairs[item].score}
                                               : OrderedPair{second, first.row, pairs[item].score});
    }
    return ordered;
  }

  void keep_row(Row index) {
    result_.keep[index] = 1;
    result_.keeper[index] = data_.first() + index;
    result_.keeper_score[index] = layout_.score_of_equals();
  }

  /// `pair` has a row of this rank, its keeper and the reported score.
  void drop_row(const Pair& pair) {
    const Row index = pair.rows.first - data_.first();
    result_.keep[index] = 0;
    result_.keeper[index] = pair.rows.second;
    result_.keeper_score[index] = pair.score;
  }

  const SharedRows& data_;
  const Groups& groups_;
  const SearchSpec& spec_;
  Layout layout_;
  Duplicates& result_;
  /// Local row indices, ascending. None of these rows is within the threshold of a kept row.
  std::vector<Row> undecided_;
};

}  // namespace

void apply_direct_linkage(const SharedRows& data, const Groups& groups, const PairList& pairs, const SearchSpec& spec,
                          const Pause& pause, Duplicates& result) {
  DirectLinkage linkage(data, groups, spec, result);
  for (Index round = 1; linkage.has_undecided_rows(); ++round)
    round >= min_round_count&& pairs.is_open() ? linkage.decide_from_pairs(pairs.mine()) : linkage.run_round(pause);
  result.kept = data.comm().total(std::count(result.keep.begin(), result.keep.end(), 1));
  result.distant = 0;
}

}  // namespace quinkit::neighbors
