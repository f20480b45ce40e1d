#include "solvers/bandit/learner.hpp"

#include <numeric>

#include "core/threads.hpp"
#include "solvers/bandit/outliers.hpp"

namespace quinkit::bandit {
namespace {

std::vector<ColumnRange> with_rewards(std::vector<ColumnRange> ranges, Index features, Index rewards) {
  ranges.resize(features + rewards, ColumnRange{ranges.back()});
  return ranges;
}

}  // namespace

template <class T>
Learner<T>::Learner(const Communicator& comm, Engine<T>& engine, const KnownRewards& feedback, const Regressions& model,
                    const Options& options, std::vector<ColumnRange> ranges, Index total_rows)
    : comm_(comm),
      engine_(engine),
      feedback_(feedback),
      options_(options),
      sees_rows_whole_(options.full_feedback && model.gram_count() == 1),
      terms_(total_rows, model.features,
             with_rewards(std::move(ranges), model.features, sees_rows_whole_ ? model.actions : 1),
             sees_rows_whole_ ? 1 : model.actions) {}

template <class T>
void Learner<T>::observe(Range rows) {
  const Scoring<T>& job = engine_.job();
  seen_.items.clear();
  seen_.rewards.clear();
  for (Index row = rows.begin; row < rows.end; ++row) {
    if (!feedback_.knows(row)) continue;
    if (!options_.full_feedback) {
      const Action played = feedback_.kind == KnownRewards::Kind::logged ? feedback_.action(row) : job.chosen[row];
      seen_.items.push_back({row, played});
      seen_.rewards.push_back(feedback_.reward(row, played));
      continue;
    }
    if (sees_rows_whole_) seen_.items.push_back({row, 0});
    for (Action action = 0; action < job.actions; ++action) {
      const bool is_allowed = job.allows(row, action);
      if (is_allowed && !sees_rows_whole_) seen_.items.push_back({row, action});
      if (is_allowed || sees_rows_whole_) seen_.rewards.push_back(is_allowed ? feedback_.reward(row, action) : 0);
    }
  }
}

template <class T>
void Learner<T>::learn(Regressions& model, Range turns, Range mine, const std::function<Index(Index)>& turn_of) {
  touched_.clear();
  // A few rows are less to send than their sums, and cheaper to fold into the factors than those are to renew.
  if (turns.size() <= std::max<Index>(8, options_.full_feedback ? 0 : terms_.groups)) {
    learn_row_by_row(model, turns, mine, turn_of);
  } else {
    learn_from_sums(model, turns, mine);
  }
  model.rows_seen += turns.size();
}

template <class T>
void Learner<T>::forget(Regressions& model, Range turns) const {
  if (options_.discount < 1) model.forget(std::pow(options_.discount, turns.size()));
}

template <class T>
void Learner<T>::learn_row_by_row(Regressions& model, Range turns, Range mine,
                                  const std::function<Index(Index)>& turn_of) {
  const Index features = model.features;
  const Index width = 2 + features + terms_.rewards;  // after its turn and its group
  observe(mine);
  records_.clear();
  for (Index at = 0; at < std::ssize(seen_.items); ++at) {
    const Observations::Item item = seen_.items[at];
    records_.insert(records_.end(),
                    {static_cast<double>(turn_of(item.row) - turns.begin), static_cast<double>(item.group)});
    for (int j = 0; j < features; ++j) records_.push_back(engine_.job().feature(item.row, j));
    records_.insert(records_.end(), &seen_.rewards[at * terms_.rewards],
                    &seen_.rewards[at * terms_.rewards] + terms_.rewards);
  }
  if (comm_.size() > 1) records_ = comm_.gather_all(records_);
  order_.resize(records_.size() / width);
  std::iota(order_.begin(), order_.end(), 0);
  if (comm_.size() > 1) std::ranges::stable_sort(order_, {}, [&](Index at) { return records_[at * width]; });

  const bool updates_factors =
      options_.discount == 1 && std::ssize(order_) <= model.gram_count() * divide_up(features, 4);
  forget(model, turns);
  for (const Index record : order_) {
    const double* const x = &records_[record * width + 2];
    const Index group = touched_.emplace_back(static_cast<Index>(x[-1]));
    model.add_row(model.gram_of(group), x, updates_factors);
    const Range actions = actions_of(group);
    for (Index action = actions.begin; action < actions.end; ++action) {
      double* const moments = &model.moments[action * features];
      for (Index j = 0; j < features; ++j)
        moments[j] = std::fma(x[features + action - actions.begin], x[j], moments[j]);
    }
  }
  sort_without_repeats(touched_);
  mark_stale(model, updates_factors);
}

template <class T>
void Learner<T>::learn_from_sums(Regressions& model, Range turns, Range mine) {
  const Index width = terms_.limbs_per_group();
  std::vector<Index> limbs(terms_.groups * width);
  RoundSums sums{{}, std::vector<Index>(terms_.groups)};
  const ForEachSlab for_each_slab = [&](const auto& use) {
    const Index slab = divide_up(Index{1} << 19, options_.full_feedback ? model.actions : 1);
    for (Index first = mine.begin; first < mine.end; first += slab) {
      observe({first, std::min(first + slab, mine.end)});
      use(seen_);
    }
  };
  const Index terms = width * (options_.full_feedback ? terms_.groups : 1);
  comm_.interruptibly(static_cast<double>(turns.size()) * static_cast<double>(terms), [&] {
    for_each_slab([&](const Observations& seen) {
      for (const Observations::Item& item : seen.items) ++sums.counts[item.group];
      engine_.add_terms(terms_, seen, limbs.data());
    });
  });
  comm_.sum(sums.counts);
  for (Index group = 0; group < terms_.groups; ++group) {
    if (sums.counts[group] == 0) continue;
    if (group > std::ssize(sums.groups)) std::copy_n(&limbs[group * width], width, &limbs[sums.groups.size() * width]);
    sums.groups.push_back(group);
  }
  comm_.sum(std::span(limbs.data(), sums.groups.size() * width));
  sums.values.reserve(sums.groups.size() * terms_.each.size());
  for (std::size_t number = 0; number < sums.groups.size(); ++number) {
    for (const Term term : terms_.each)
      sums.values.push_back(terms_.format.total(&limbs[2 * sums.values.size()], 2, 1, term.scale).rounded());
  }
  mend_coarse_sums(comm_, engine_.job(), terms_, for_each_slab, sums);
  forget(model, turns);
  const double* next = sums.values.data();
  for (const Index group : touched_ = sums.groups) {
    const std::span<double> gram = model.gram(model.gram_of(group));
    double* const moments = &model.moments[actions_of(group).begin * model.features];
    for (Index at = 0; at < std::ssize(terms_.each); ++at)
      (at < std::ssize(gram) ? gram[at] : moments[at - std::ssize(gram)]) += *next++;
  }
  mark_stale(model, false);
}

template <class T>
void Learner<T>::mark_stale(Regressions& model, bool has_factors) const {
  if (options_.discount < 1 || (model.gram_count() == 1 && !touched_.empty())) return model.mark_all_stale(has_factors);
  model.stale_weights = touched_;
  if (!has_factors) model.stale_factors = touched_;
}

template <class T>
void Learner<T>::catch_up(Regressions& model) {
  comm_.interruptibly(model.renewal_operations() * comm_.size(), [&] { model.renew_stale(); });
  for (const Index action : model.stale_weights) engine_.take_up(model, action);
  model.stale_factors.clear();
  model.stale_weights.clear();
}

template class Learner<float>;
template class Learner<double>;

}  // namespace quinkit::bandit
