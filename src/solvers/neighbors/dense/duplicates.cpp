#include "solvers/neighbors/dense/answers.hpp"
#include "solvers/neighbors/dense/sample.hpp"
#include "solvers/neighbors/duplicates/findings.hpp"

namespace quinkit::neighbors::dense {
namespace {

class DuplicateSearch final : public Answers {
 public:
  DuplicateSearch(Means means, const SearchSpec& spec)
      : means_(means),
        data_(means.joiner.data()),
        spec_(spec),
        threshold_(data_.local().layout.flipped(spec.threshold.value_or(1))),
        found_(data_, spec, most_meetings) {
    Pool& pool = *means.joiner.data_pool();
    pool.want(Range{0, pool.count()}, 0, threshold_);
  }

  Index steps() const override { return means_.schedule.steps(); }

  Index step(Index number, const Pause& pause) override {
    if (number == 0) join_copies();
    const std::size_t listed = found_.pairs.mine().size();
    const auto take = [this](const std::vector<Pair>& pairs, Pool& left, Pool& right) { add(pairs, left, right); };
    try {
      means_.schedule.run(number, Errand{pause, take, threshold_});
    } catch (...) {
      found_.pairs.cut_back(listed);
      throw;
    }
    return 1;
  }

  void save(Arrays& state) override { found_.save(state); }
  void restore(const SavedState& saved) override { found_.restore(saved); }

  std::variant<Neighbors, Duplicates> conclude(const Pause& pause) override {
    Pool& pool = *means_.joiner.data_pool();
    pool.tags.assign(pool.numbers().to_vector());  // the recall's exact search must see all other rows again
    return found_.conclude(pause);
  }

  /// Of each sampled row's nearest partners.
  double measure_recall(const Pause& pause) const override {
    const Sample sample(means_.joiner, spec_, Use::measuring, pause);
    std::vector<Edge> edges;
    for (Index at = 0; at < std::ssize(sample.mine()); ++at) {
      for (const Match& match : sample.truth_of_mine(at))
        edges.push_back(ascending(data_.first() + sample.mine()[at], match.row));
    }
    return found_.share_found(edges);
  }

 private:
  void join_copies() {
    found_.originals = means_.stand_ins;
    std::vector<Edge> edges;
    for (Row row = data_.first(); row < data_.mine().end; ++row) {
      if (const Row original = found_.originals[row - data_.first()]; original != row)
        edges.push_back(Edge{original, row});
    }
    found_.groups.unite(edges);
  }

  void add(std::vector<Pair> pairs, Pool& left, Pool& right) {
    if (!data_.comm().any(!pairs.empty())) return;
    for (Pair& pair : pairs)
      pair = Pair{ascending(pair.rows.first, pair.rows.second), data_.local().layout.flipped(pair.score)};
    found_.unite(pairs);
    found_.pairs.add(pairs);
    if (found_.pairs.is_open()) return;
    // Without a list, rows of one group need not meet.
    left.tags.assign(found_.groups.labels_of(left.numbers().to_vector()));
    if (&right != &left) right.tags.assign(found_.groups.labels_of(right.numbers().to_vector()));
  }

  Means means_;
  const SharedRows& data_;
  SearchSpec spec_;
  /// As a score.
  double threshold_;
  Findings found_;
};

}  // namespace

std::unique_ptr<Answers> find_duplicates(Means means, const SearchSpec& spec) {
  return std::make_unique<DuplicateSearch>(means, spec);
}

}  // namespace quinkit::neighbors::dense
