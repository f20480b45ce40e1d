#include "solvers/evolve/evolution.hpp"

#include <numeric>
#include <utility>

#include "core/text.hpp"
#include "solvers/evolve/evaluator.hpp"
#include "solvers/evolve/verdict.hpp"

namespace quinkit::evolve {
namespace {

/// With a formula and an island or more for each rank, the ranks own islands, and meet only for migration. Otherwise
/// each holds all islands, and they share out the evaluations.
class Archipelago final : public Steps {
 public:
  Archipelago(const Communicator& comm, Plan plan, CompiledObjective objective)
      : Steps(comm, "evolve"),
        plan_(std::move(plan)),
        alone_(comm.alone()),
        owns_islands_(!objective.dispatcher && plan_.island_count >= comm.size()),
        owners_(owns_islands_ ? comm_ : alone_),
        space_(plan_.genes),
        genes_(std::ssize(plan_.genes)),
        mine_(owners_.my_share(plan_.island_count)),
        evaluator_(comm_, owns_islands_ ? alone_ : comm_, space_, std::move(objective), plan_) {
    for (Index number = mine_.begin; number < mine_.end; ++number)
      islands_.push_back(make_island(space_, plan_, number, evaluator_.as_inline()));
    trial_rows_.resize(offspring_of(islands_, 0) * genes_);
    trial_fitness_.resize(offspring_of(islands_, 0));
    count_offspring();
  }

  std::string problem() const override {
    return fmt::format("evolution of {} parameters by algorithm {}, with {} members on {} islands", genes_,
                       static_cast<int>(plan_.algorithm), plan_.members, plan_.island_count);
  }

  bool has_work() const override {
    return !ending_ && !(plan_.generations && steps_ > *plan_.generations) &&
           !(plan_.evaluations && evaluations_ >= *plan_.evaluations);
  }

  /// If it throws, nothing has changed.
  void step(const Pause& pause) override {
    const Index all = std::min(offspring_starts_.back(), plan_.budget() - evaluations_);
    const Range own =
        overlap(Range{offspring_starts_[owners_.rank()], offspring_starts_[owners_.rank() + 1]}, Range{0, all});
    const Trials trials{trial_rows_.data(), trial_fitness_.data(), own.size()};
    propose(islands_, steps_, trials);
    evaluator_.evaluate(trials, all, pause);
    evaluations_ += all;
    accept(islands_, steps_, trials, plan_.spent(steps_, evaluations_));
    if (plan_.migrates_after(steps_)) migrate(islands_, owners_.pass_on(islands_.back()->emigrant()));
    if (++steps_ == 1 || plan_.algorithm == Algorithm::lshade) count_offspring();
    if (plan_.target || plan_.tolerance || steps_ % 256 == 1) record();
    check_ending();
  }

  Progress progress() const override {
    return Progress{steps_, most_steps(), history_.empty() ? "" : "best " + format_real(value_of(history_.back()), 7)};
  }

  Result conclude(const Pause& /*pause*/) {
    Result result{best(), value_of(history_.back()), history_.back().violation, evaluations_};
    for (const Fitness& fitness : history_) result.history.push_back(value_of(fitness));
    result.ending = ending_.value_or(Ending::budget);
    result.generations = steps_ - 1;
    const double spread = std::abs(history_.front().value - history_.back().value);
    const auto is_spread = [&](const std::unique_ptr<Island>& island) {
      return !is_level(island->extremes().worst, history_.back(), spread);
    };
    const bool has_collapsed = !owners_.any(std::any_of(islands_.begin(), islands_.end(), is_spread));
    result.converged = result.violation == 0 && (ending_ || has_collapsed);
    check_result(comm_, result, !is_level(history_[(history_.size() - 1) * 4 / 5], history_.back(), spread));
    return result;
  }

  Index most_steps() const {
    const Index by_generations = plan_.generations.value_or(Plan::unlimited) + 1;
    if (!plan_.evaluations) return by_generations;
    const Index offspring = plan_.algorithm == Algorithm::lshade ? 4 * plan_.island_count : offspring_starts_.back();
    return std::min(by_generations, steps_ + 1 + (*plan_.evaluations - evaluations_) / offspring);
  }

  /// As the objective sees it.
  std::vector<double> best() {
    record();
    std::vector<double> members;
    for (const std::unique_ptr<Island>& island : islands_) {
      const std::vector<double> member = island->emigrant();
      members.insert(members.end(), member.begin(), member.end());
    }
    members = owners_.gather_all(members);
    const auto fitness_at = [&](Index first) { return Fitness{members[first + genes_], members[first + genes_ + 1]}; };
    Index found = 0;
    for (Index first = 0; first < std::ssize(members); first += genes_ + 2)
      found = fitness_at(first).beats(fitness_at(found)) ? first : found;
    std::vector<double> genes(genes_);
    for (Index j = 0; j < genes_; ++j) genes[j] = decoded(plan_.genes[j], members[found + j]);
    return genes;
  }

  Arrays state() override {
    record();
    std::vector<double> saved;
    std::vector<Index> lengths;
    for (std::size_t at = 0; steps_ > 0 && at < islands_.size(); ++at) {
      const std::vector<double> own = islands_[at]->save();
      saved.insert(saved.end(), own.begin(), own.end());
      lengths.push_back(std::ssize(own));
    }
    Arrays state;
    state["islands"] = owns_islands_ ? Array::in_rank_order(owners_, element_of<double>, Shape{std::ssize(saved)})
                                     : Array::whole(element_of<double>, Shape{std::ssize(saved)});
    std::copy(saved.begin(), saved.end(), state["islands"].data<double>());
    state["lengths"] = Array::of(owners_.gather_all(lengths));
    state["history"] = Array::whole(element_of<double>, Shape{std::ssize(history_), 2});
    std::copy(history_.begin(), history_.end(), state["history"].data<Fitness>());
    state["evaluations"] = Array::scalar(evaluations_);
    evaluator_.save(state);
    return state;
  }

  void restore(const SavedState& saved) override {
    Arrays state;
    comm_.together([&] {
      for (const char* name : {"history", "evaluations", "lengths"}) state[name] = saved.read(name);
      evaluator_.restore(saved);
    });
    steps_ = state.at("history").total_rows();
    if (steps_ == 0) return;
    history_.assign(state.at("history").data<Fitness>(), state.at("history").data<Fitness>() + steps_);
    evaluations_ = *state.at("evaluations").data<Index>();
    const Index* const lengths = state.at("lengths").data<Index>();
    const Array own = saved.read_rows(comm_, "islands",
                                      Range{std::accumulate(lengths, lengths + mine_.begin, Index{0}),
                                            std::accumulate(lengths, lengths + mine_.end, Index{0})});
    std::span<const double> rest = own.values<double>();
    for (const std::unique_ptr<Island>& island : islands_) island->restore(rest);
    count_offspring();
    check_ending();
  }

 private:
  double value_of(const Fitness& fitness) const { return fitness.reported(plan_.maximize); }

  void count_offspring() {
    offspring_starts_ = starts_of(owners_.gather_all(std::vector<Index>(1, offspring_of(islands_, steps_))));
  }

  void record() {
    const Index missing = steps_ - std::ssize(history_);
    if (missing == 0) return;
    std::vector<Fitness> histories;
    for (const std::unique_ptr<Island>& island : islands_) {
      const std::vector<Fitness> history = island->take_history();
      histories.insert(histories.end(), history.begin(), history.end());
    }
    histories = owners_.gather_all(histories);
    history_.insert(history_.end(), histories.begin(), histories.begin() + missing);
    for (Index at = missing; at < std::ssize(histories); ++at) {
      Fitness& best = history_[steps_ - missing + at % missing];
      best = histories[at].beats(best) ? histories[at] : best;
    }
  }

  void check_ending() {
    const Fitness best = history_.back();
    if (best.violation > 0) return;
    if (reaches_target(plan_, best)) ending_ = Ending::target;
    if (!plan_.tolerance || ending_) return;
    const auto is_spread = [&](const std::unique_ptr<Island>& island) {
      const Fitness worst = island->extremes().worst;
      return worst.violation > 0 ||
             !(worst.value - best.value <= *plan_.tolerance * std::max(1.0, std::abs(best.value)));
    };
    if (!owners_.any(std::any_of(islands_.begin(), islands_.end(), is_spread))) ending_ = Ending::convergence;
  }

  Plan plan_;
  Communicator alone_;
  bool owns_islands_;
  const Communicator& owners_;
  Space space_;
  Index genes_;
  Range mine_;
  Evaluator evaluator_;
  IslandList islands_;
  /// Where each owner's candidates start in the next generation.
  std::vector<Index> offspring_starts_;
  DeviceArray<double> trial_rows_;
  DeviceArray<Fitness> trial_fitness_;
  Index steps_ = 0;
  Index evaluations_ = 0;
  std::vector<Fitness> history_;
  /// Unless it is the budget.
  std::optional<Ending> ending_;
};

}  // namespace

Solver<Result> start_evolution(const Communicator& comm, Plan plan, CompiledObjective objective) {
  const Region region(comm, "quinkit::evolve::start");
  if (plan.algorithm == Algorithm::nsga2) return start_nsga2(comm, std::move(plan), std::move(objective));
  if (plan.is_polished || !plan.has_islands()) return start_search(comm, std::move(plan), std::move(objective));
  return make_solver<Archipelago>(comm, std::move(plan), std::move(objective));
}

}  // namespace quinkit::evolve
