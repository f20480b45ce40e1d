#include "solvers/neighbors/tuning/tuner.hpp"

#include <numeric>

namespace quinkit::neighbors {
namespace {

/// The model aims a little beyond the target, as a trial must pass by its standard error.
constexpr double margin = 0.88;
/// Work that is done before tuning would be.
constexpr double trifling_cost = 5e7;

}  // namespace

Tuner::Tuner(const SharedRows& data, const SharedRows& queries, const SearchSpec& spec)
    : data_(data),
      queries_(spec.keeps_index && queries.total() < 2 * sample_size ? data : queries),
      spec_(spec),
      costs_{data.local().layout, static_cast<double>(data.total()),
             static_cast<double>(std::max(queries.total(), spec.keeps_index ? data.total() : 0)), data.mean_size(),
             &queries == &data},
      sample_(sample_of(queries_, Use::tuning, spec.seed)) {}

Plan Tuner::exact_plan() const {
  const double cost = costs_.exact(spec_.threshold ? 0 : spec_.neighbors, profile_.sharing_cost);
  if (!spec_.threshold || profile_.queries() == 0) return Plan{Scheme(), cost};
  const double partners =
      std::accumulate(profile_.wanted.begin(), profile_.wanted.end(), 0.0) / static_cast<double>(profile_.queries());
  return Plan{Scheme(), cost + costs_.rows * partners * costs_.pair()};
}

Scheme Tuner::propose(const Pause& pause) {
  // The two samples are searched exactly in any case.
  if (may_miss() == 0 || costs_.queries <= 4 * sample_size || exact_plan().cost < trifling_cost) return {};
  if (spec_.threshold) {
    HostLists sampled;
    for (const Row query : sample_) sampled.lists.push_back(List{0, 0, query});
    profile_ = make_profile(data_, queries_, sampled, 0, spec_);
    return plan_for_threshold(profile_, costs_, *spec_.threshold, may_miss(), exact_plan()).scheme;
  }
  const Index depth = std::max<Index>(48, 2 * spec_.neighbors);
  HostLists nearest = search_exactly(data_, queries_, sample_, Wanted{depth}, spec_.kernel, pause);
  truths_.clear();
  for (const List& list : nearest.lists) truths_.push_back(Truth::of(nearest.of(list), spec_.neighbors));
  profile_ = make_profile(data_, queries_, nearest, depth, spec_);
  if (spec_.scheme) return *spec_.scheme;
  return plan_for_neighbors(profile_, costs_, spec_.neighbors, margin * may_miss(), exact_plan()).scheme;
}

std::vector<double> Tuner::measure(Searcher& searcher, const std::vector<Index>& ladder, const Pause& pause) const {
  enum Sum { missed, missed_squared, missed_by_wanted, wanted, wanted_squared, sum_count };
  std::vector<Index> sums(ladder.size() * sum_count);
  auto truth = truths_.begin();
  for_each_round(sample_, searcher.rounds_for(std::ssize(sample_), ladder.back()), [&](const std::vector<Row>& some) {
    pause();
    const Lists& lists = searcher.shortlist(
        QueryBlock{queries_.local(), some, &queries_ == &data_ ? data_.first() : no_row}, ladder.back());
    keep_best(lists, ladder.back(), spec_.kernel);  // by count, so that a shorter list is a prefix
    score(queries_.local(), data_, lists, spec_.kernel);
    HostLists scored = lists.to_host();
    for (const List& list : scored.lists) {
      const auto count = static_cast<Index>(truth->wanted);
      Index hits = 0;
      for (Index rung = 0, at = 0; rung < std::ssize(ladder); ++rung) {
        for (; at < std::min<Index>(list.size, ladder[rung]); ++at)
          hits += scored.of(list)[at].score >= truth->least ? 1 : 0;
        const Index misses = std::max<Index>(0, count - hits);
        Index* sum = &sums[rung * sum_count];
        for (const Index term : {misses, misses * misses, misses * count, count, count * count}) *sum++ += term;
      }
      ++truth;
    }
  });
  data_.comm().sum(sums);
  std::vector<double> shares(ladder.size());
  for (Index rung = 0; rung < std::ssize(ladder); ++rung) {
    const std::vector<double> sum(&sums[rung * sum_count], &sums[rung * sum_count] + sum_count);
    const double share = sum[missed] / std::max(sum[wanted], 1.0);
    const double scatter =
        sum[missed_squared] - 2 * share * sum[missed_by_wanted] + share * share * sum[wanted_squared];
    shares[rung] = share + std::sqrt(std::max(scatter, 0.0)) / std::max(sum[wanted], 1.0);
  }
  return shares;
}

Tuner::Verdict Tuner::try_out(Searcher& searcher, const Scheme& scheme, const Pause& pause) {
  const std::vector<Forecast> forecasts = forecast(profile_, costs_, scheme, spec_.neighbors);
  std::vector<Index> ladder = rerank_ladder(spec_.neighbors);
  const auto rung_of = [&](Index rerank) {
    return std::min(std::ranges::lower_bound(ladder, rerank) - ladder.begin(), std::ssize(ladder) - 1);
  };
  if (!spec_.scheme) ladder.resize(rung_of(6 * scheme.rerank) + 1);
  const std::vector<double> missed = measure(searcher, ladder, pause);

  Plan best = exact_plan();
  const Index enough = std::ranges::find_if(missed, [&](double share) { return share <= may_miss(); }) - missed.begin();
  const bool reaches = enough < std::ssize(ladder);
  if (reaches && forecasts[enough].cost < best.cost) {
    best = Plan{scheme, forecasts[enough].cost};
    best.scheme.rerank = ladder[enough];
  }
  if (spec_.scheme || (reaches && optimism_ > 0)) return Verdict{best.scheme};

  const Index planned = rung_of(scheme.rerank);
  const double seen = missed[planned] / std::max(forecasts[planned].missed, may_miss() / 100);
  optimism_ = std::max({seen, 1.25 * optimism_, reaches ? 0.25 : 1.25});
  // Another index must promise a clear gain, since it may fail its trial.
  const Plan next = plan_for_neighbors(profile_, costs_, spec_.neighbors, 0.95 * may_miss() / optimism_,
                                       Plan{best.scheme, 0.8 * best.cost});
  return Verdict{next.scheme, next.cost < 0.8 * best.cost};
}

void Tuner::save(Arrays& state) const {
  std::vector<double> truths;
  for (const Truth& truth : data_.comm().gather_all(truths_)) truths.insert(truths.end(), {truth.least, truth.wanted});
  state["tuning/truths"] = Array::of(truths, Shape{std::ssize(truths) / 2, 2});
  state["tuning/wanted"] = Array::of(profile_.wanted);
  state["tuning/rows"] = Array::of(profile_.rows);
  state["tuning/figures"] = Array::of(std::vector<double>{profile_.sharing_cost, optimism_});
}

void Tuner::restore(const SavedState& saved) {
  const Communicator& comm = data_.comm();
  const std::vector<double> truths = saved.read_all<double>(comm, "tuning/truths");
  const Index first = comm.total_before(std::ssize(sample_));
  for (Index at = first; at < first + std::ssize(sample_); ++at)
    truths_.push_back(Truth{truths.at(2 * at), truths.at(2 * at + 1)});
  const std::vector<double> numbers = saved.read_all<double>(comm, "tuning/figures");
  profile_.wanted = saved.read_all<double>(comm, "tuning/wanted");
  profile_.rows = saved.read_all<double>(comm, "tuning/rows");
  profile_.sharing_cost = numbers.at(0);
  optimism_ = numbers.at(1);
}

}  // namespace quinkit::neighbors
