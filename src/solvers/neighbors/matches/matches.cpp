#include "solvers/neighbors/matches/matches.hpp"

#include <fmt/format.h>

#include "core/access.hpp"
#include "core/threads.hpp"
#include "solvers/neighbors/dense/schedule.hpp"
#include "solvers/neighbors/exact/exact.hpp"
#include "solvers/neighbors/matches/match_list.hpp"
#include "solvers/neighbors/matches/query_index.hpp"
#include "solvers/neighbors/spec.hpp"

namespace quinkit::neighbors {
namespace {

class MatchSteps final : public Steps {
 public:
  MatchSteps(std::shared_ptr<const SharedRows> data, std::unique_ptr<SharedRows> queries, Metric metric,
             double threshold, const Options& options)
      : Steps(data->comm(), "neighbors"),
        data_(std::move(data)),
        queries_(std::move(queries)),
        threshold_(threshold),
        kernel_(options.kernel),
        found_(comm_, data_->mine(), queries_->mine(), options) {
    if (compares_values(metric)) return;
    index_.emplace(comm_, queries_->local().sizes(), queries_->local().host_features(), metric, threshold);
  }

  std::string problem() const override {
    return fmt::format("the matches of {} queries among {} rows at {}", queries_->total(), data_->total(), threshold_);
  }
  bool has_work() const override { return done_ < steps(); }
  Progress progress() const override { return Progress{done_, steps()}; }

  void step(const Pause& pause) override {
    const std::size_t listed = found_.pairs().mine().size();
    const auto take = [&](const std::vector<Pair>& pairs) {
      found_.add(pairs);
      pause();
    };
    try {
      if (index_) {
        pass_sets(take);
      } else if (data_->local().layout.is_dense()) {
        pass_dense_rows(pause);
      } else {
        scan_for_pairs(*data_, *queries_, rows_in_step(queries_->mine(), done_, steps()), threshold_, kernel_, take);
      }
    } catch (...) {
      found_.pairs().cut_back(listed);
      throw;
    }
    ++done_;
  }

  Arrays state() override {
    Arrays state{{"position", Array::scalar(done_)}};
    found_.save(state);
    return state;
  }

  void restore(const SavedState& saved) override {
    done_ = saved.read_all<Index>(comm_, "position").at(0);
    found_.restore(saved);
  }

  Matches conclude(const Pause& /*pause*/) { return found_.conclude(); }

 private:
  Index steps() const {
    return index_ ? steps_for(data_->total(), rows_per_step) : steps_for(queries_->total(), rows_per_exact_step);
  }

  void pass_dense_rows(const Pause& pause) {
    const Layout layout = data_->local().layout;
    if (!joiner_) {
      dense::Pool& pool = *joiner_.emplace(*data_, *queries_, kernel_).query_pool();
      pool.want(Range{0, pool.count()}, 0, layout.flipped(threshold_));
    }
    const auto take = [&](std::vector<Pair> pairs, dense::Pool& /*queries*/, dense::Pool& /*rows*/) {
      for (Pair& pair : pairs) pair.score = layout.flipped(pair.score);
      found_.add(pairs);
    };
    dense::schedule_all_pairs(*joiner_, 0)->run(done_, dense::Errand{pause, take, layout.flipped(threshold_)});
  }

  void pass_sets(const std::function<void(const std::vector<Pair>&)>& take) const {
    constexpr Index block = 64;
    constexpr Index round_rows = 4096;
    const std::vector<Row> which = rows_in_step(data_->mine(), done_, steps());
    const auto rounds = comm_.most(divide_up(std::ssize(which), round_rows));
    for_each_round(which, rounds, [&](const std::vector<Row>& some) {
      const Rows rows = data_->select(some);
      const std::vector<std::uint64_t> features = rows.host_features();
      std::vector<std::vector<Pair>> found(divide_up(rows.count(), block));
      for_each_block("quinkit::neighbors::match", rows.count(), block, [&](Range items, int) {
        for (Index at = items.begin; at < items.end; ++at) {
          for (const QueryIndex::Match match : index_.value().matches_of(
                   std::span<const std::uint64_t>(features).subspan(rows.host_starts[at], rows.size(at))))
            found[items.begin / block].push_back(
                Pair{Edge{static_cast<Row>(match.query), data_->first() + some[at]}, match.score});
        }
      });
      std::vector<Pair> pairs;
      for (const std::vector<Pair>& each : found) pairs.insert(pairs.end(), each.begin(), each.end());
      take(pairs);
    });
  }

  std::shared_ptr<const SharedRows> data_;
  std::unique_ptr<SharedRows> queries_;
  double threshold_;
  Kernel kernel_;
  std::optional<QueryIndex> index_;
  std::optional<dense::Joiner> joiner_;
  MatchList found_;
  Index done_ = 0;
};

}  // namespace

Solver<Matches> find_matches(std::shared_ptr<const SharedRows> data, std::unique_ptr<SharedRows> queries, Metric metric,
                             double threshold, const Options& options) {
  options.check();
  check_threshold(threshold, metric);
  return make_solver<MatchSteps>(std::move(data), std::move(queries), metric, threshold, options);
}

}  // namespace quinkit::neighbors
