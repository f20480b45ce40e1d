#include "solvers/evolve/evaluator.hpp"

namespace quinkit::evolve {
namespace {

struct Decode {
  const Gene* genes;
  int count;
  const double* rows;
  double* into;

  KOKKOS_FUNCTION void operator()(Index at) const { into[at] = decoded(genes[at % count], rows[at]); }
};

/// `values` has each objective's, and then each constraint's, `count` apart.
struct Judge {
  const double* values;
  Index count;
  Index objectives;
  Index constraints;
  double sign;
  Fitness* fitness;

  KOKKOS_FUNCTION void operator()(Index trial) const {
    double violation = 0;
    for (Index at = objectives; at < objectives + constraints; ++at)
      violation += values[at * count + trial] <= 0 ? 0 : values[at * count + trial];
    fitness[trial] = Fitness::of(sign * values[trial], violation);
  }
};

}  // namespace

std::optional<Inline> Evaluator::as_inline() const {
  if (!objective_.builtin || !objective_.constraints.empty() || !space_.is_plain() || comm_.size() > 1)
    return std::nullopt;
  return Inline{*objective_.builtin, sign_};
}

Range Evaluator::compute(const double* rows, Index count, Index all, const Pause& pause) {
  const int genes = space_.box().genes;
  const Range mine = objective_.dispatcher ? Range{0, count} : comm_.my_share(count);
  rows += mine.begin * genes;
  if (!space_.is_plain()) {
    decoded_.resize(mine.size() * genes);
    each_item("quinkit::evolve::decode", decoded_.size(), Decode{space_.genes(), genes, rows, decoded_.data()});
    rows = decoded_.data();
  }
  values_.resize((objectives_ + std::ssize(objective_.constraints)) * mine.size());
  const auto apply = [&](const std::vector<std::unique_ptr<Formula>>& formulas, Index first) {
    for (const std::unique_ptr<Formula>& formula : formulas)
      formula->evaluate(rows, mine.size(), values_.data() + first++ * mine.size());
  };
  if (objective_.dispatcher) {
    std::vector<double> on_host(count * genes);
    copy_values<Host, Device>(on_host.data(), rows, std::ssize(on_host));
    const std::vector<double> values = objective_.dispatcher->evaluate(on_host, pause);
    on_host.resize(values.size());
    for (Index at = 0; at < std::ssize(values); ++at) on_host[at % objectives_ * count + at / objectives_] = values[at];
    values_.copy_in(0, on_host.data(), std::ssize(on_host));
  } else {
    job_.interruptibly(objective_.operations * static_cast<double>(all), [&] { apply(objective_.formulas, 0); });
  }
  apply(objective_.constraints, objectives_);
  return mine;
}

void Evaluator::evaluate(const Trials& trials, Index all, const Pause& pause) {
  if (as_inline()) return;
  const Range mine = compute(trials.rows, trials.count, all, pause);
  each_item(
      "quinkit::evolve::judge", mine.size(),
      Judge{values_.data(), mine.size(), 1, std::ssize(objective_.constraints), sign_, trials.fitness + mine.begin});
  if (objective_.dispatcher || comm_.size() == 1) return;
  std::vector<double> found(2 * mine.size());
  copy_values<Host, Device>(found.data(), reinterpret_cast<double*>(trials.fitness + mine.begin), std::ssize(found));
  copy_values<Device, Host>(&trials.fitness->violation, comm_.gather_all(found).data(), 2 * trials.count);
}

std::vector<double> Evaluator::scores_of(const std::vector<double>& rows, const Pause& pause) {
  rows_.assign(rows);
  const Index all = rows_.size() / space_.box().genes;
  const Index count = compute(rows_.data(), all, all, pause).size();
  fitness_.resize(count);
  each_item("quinkit::evolve::judge", count,
            Judge{values_.data(), count, objectives_, std::ssize(objective_.constraints), sign_, fitness_.data()});
  const std::vector<double> values = values_.to_vector(Range{0, objectives_ * count});
  const std::vector<Fitness> fitness = fitness_.to_vector();
  std::vector<double> scores(count * (objectives_ + 1));
  for (Index at = 0; at < count; ++at) {
    double* const own = &scores[at * (objectives_ + 1)];
    own[0] = fitness[at].violation;
    for (Index k = 0; k < objectives_; ++k) own[k + 1] = sign_ * values[k * count + at];
    if (std::any_of(own, own + objectives_ + 1, [](double value) { return std::isnan(value); }))
      std::fill_n(own, objectives_ + 1, HUGE_VAL);
  }
  return objective_.dispatcher ? scores : comm_.gather_all(scores);
}

}  // namespace quinkit::evolve
