// A search that runs one method after another within one budget, and ends with a polish.

#include "core/text.hpp"
#include "solvers/evolve/evaluator.hpp"
#include "solvers/evolve/evolution.hpp"
#include "solvers/evolve/search/schedule.hpp"
#include "solvers/evolve/verdict.hpp"

namespace quinkit::evolve {

void HostMethod::propose(const Trials& trials) {
  copy_values<Device, Host>(trials.rows, rows_.data(), std::ssize(rows_));
}

void HostMethod::accept(const Trials& trials, const Outlook& outlook) {
  learn(DeviceArray<Fitness>::borrow(trials.fitness, trials.count).to_vector(), outlook);
}

namespace {

using Kind = Run::Kind;

/// One generation of given candidates.
class Sample final : public HostMethod {
 public:
  Sample(const Domain& domain, std::vector<double> rows) : HostMethod(domain) { rows_ = std::move(rows); }
  void archive(Archive& /*archive*/) override {}

 private:
  void learn(const std::vector<Fitness>& /*fitness*/, const Outlook& /*outlook*/) override {
    status_ = Status::given_up;
  }
};

struct Active {
  Run run;
  /// Null between runs.
  std::unique_ptr<Method> method;
};

/// Generations are small here, so sharing out a cheap formula would cost more than it saves.
bool is_worth_sharing(const CompiledObjective& objective) { return objective.dispatcher || objective.operations > 2e4; }

class Search final : public Steps {
 public:
  Search(const Communicator& comm, Plan plan, CompiledObjective objective)
      : Steps(comm, "evolve"),
        plan_(std::move(plan)),
        domain_(plan_.genes),
        space_(plan_.genes),
        squares_(objective.squares),
        sharers_(is_worth_sharing(objective) ? comm : comm.alone()),
        evaluator_(comm_, sharers_, space_, std::move(objective), plan_),
        schedule_(plan_, domain_, squares_ != nullptr) {
    open(main_, schedule_.next(best_, left()));
  }

  std::string problem() const override {
    return fmt::format("a search of {} parameters by algorithm {}, on {} islands", domain_.size(),
                       static_cast<int>(plan_.algorithm), plan_.island_count);
  }

  bool has_work() const override {
    return left() > 0 && ending_ != Ending::target && (polish_.method || !is_main_over());
  }

  /// If it throws, nothing has changed.
  void step(const Pause& pause) override {
    Active& active = polish_.method ? polish_ : main_;
    const Index size = active.method->size();
    const Index count = std::min(size, left());
    rows_.resize(size * domain_.size());
    fitness_.resize(size);
    const Trials trials{rows_.data(), fitness_.data(), size};
    active.method->propose(trials);
    evaluator_.evaluate(Trials{trials.rows, trials.fitness, count}, count, pause);
    evaluations_ += count;
    active.run.spent += count;
    if (&active == &main_) ++main_steps_;
    note_best(active.run, count);
    // The budget may cut a generation short. It is then repeated if the budget is raised.
    if (count == size) active.method->accept(trials, Outlook{best_.fitness, spread_, precision()});
    close_if_over(active);
    open_next();
  }

  Progress progress() const override {
    const Index steps = std::ssize(history_);
    const Index most = std::min(steps + divide_up(left(), 2),
                                plan_.generations && !plan_.is_polished ? *plan_.generations + 1 : Plan::unlimited);
    return Progress{steps, most, steps == 0 ? "" : "best " + format_real(best_.fitness.reported(plan_.maximize), 7)};
  }

  Result conclude(const Pause& /*pause*/) {
    Result result{domain_.decode(best_.genes), best_.fitness.reported(plan_.maximize), best_.fitness.violation,
                  evaluations_};
    for (const Fitness& fitness : history_) result.history.push_back(fitness.reported(plan_.maximize));
    result.ending = ending_;
    result.generations = std::ssize(history_) - 1;
    result.converged =
        result.violation == 0 && (ending_ != Ending::budget || is_level(settled_, best_.fitness, spread_));
    check_result(comm_, result, improved_at_ > evaluations_ / 5 * 4);
    return result;
  }

  Arrays state() override {
    Archive saved;
    archive(saved);
    Arrays state{{"search", Array::of(saved.words())}};
    evaluator_.save(state);
    return state;
  }

  void restore(const SavedState& saved) override {
    std::vector<Index> words;
    comm_.together([&] {
      words = saved.read("search").to_vector<Index>();
      evaluator_.restore(saved);
    });
    Archive restored(std::move(words));
    archive(restored);
    open_next();
  }

 private:
  Index left() const { return plan_.budget() - evaluations_; }
  /// Where evaluations are dear, the last digits are not worth them.
  double precision() const { return plan_.tolerance.value_or(plan_.ends_on_agreement ? 1e-9 : 1e-12); }

  bool is_main_over() const {
    return ending_ != Ending::budget || (plan_.generations && main_steps_ > *plan_.generations) ||
           (main_.method && main_.method->size() == 0);
  }

  void archive(Archive& archive) {
    archive(evaluations_, main_steps_, history_, best_, spread_, anchor_, improved_at_, settled_, agreeing_,
            is_polished_, polished_at_, ending_, schedule_);
    for (Active* const active : {&main_, &polish_}) {
      archive(active->run);
      if (archive.is_restoring()) active->method = method_for(active->run);
      if (active->method) active->method->archive(archive);
    }
  }

  std::unique_ptr<Method> method_for(const Run& run) const {
    const RandomStream random = RandomStream(plan_.seed, "search").branch(run.number);
    switch (run.kind) {
      case Kind::sample: {
        const std::span<const double> initial(
            plan_.initial.data(),
            run.number > 0 ? 0 : std::min(std::ssize(plan_.initial), run.population * domain_.size()));
        return std::make_unique<Sample>(domain_, domain_.latin_hypercube(random, run.population, initial,
                                                                         run.number > 0 && random.below(2, 0) == 0));
      }
      case Kind::descent:
        return squares_ ? make_levenberg_marquardt(domain_, run.origin, *squares_)
                        : make_quasi_newton(domain_, run.origin);
      case Kind::scan:
        return make_coordinate_scan(domain_, run.origin, random);
      case Kind::cmaes:
        return make_cmaes(domain_, run, plan_.is_diagonal(), random);
      case Kind::islands:
        return make_islands(space_, plan_for(run));
      default:
        return nullptr;
    }
  }

  Plan plan_for(const Run& islands) const {
    Plan plan = plan_;
    plan.members = islands.population;
    if (islands.number > 0) plan.initial.clear();
    if (plan.evaluations)
      plan.evaluations = plan_.has_islands() ? *plan.evaluations - schedule_.reserve() : islands.limit;
    return plan;
  }

  void open(Active& active, Run run) {
    active.method = nullptr;  // frees its memory first
    active.method = method_for(run);
    active.run = std::move(run);
  }

  void note_best(Run& run, Index count) {
    const Extremes extremes = extremes_of(fitness_.data(), count);
    if (run.best.genes.empty() || extremes.best.beats(run.best.fitness)) {
      const Index first = extremes.best_member * domain_.size();
      run.best = Candidate{rows_.to_vector(Range{first, first + domain_.size()}), extremes.best};
    }
    if (best_.genes.empty() || run.best.fitness.beats(best_.fitness)) {
      best_ = run.best;
      is_polished_ = &run == &polish_.run;
    }
    if (spread_ == 0) spread_ = spread_of(fitness_.to_vector(Range{0, count}));
    if (!is_level(anchor_, best_.fitness, spread_)) {
      anchor_ = best_.fitness;
      improved_at_ = evaluations_;
    }
    history_.push_back(best_.fitness);
    if (reaches_target(plan_, best_.fitness)) ending_ = Ending::target;
  }

  /// From the lowest finite value to the median.
  static double spread_of(const std::vector<Fitness>& members) {
    std::vector<double> values;
    for (const Fitness& fitness : members) {
      if (std::isfinite(fitness.value)) values.push_back(fitness.value);
    }
    std::sort(values.begin(), values.end());
    return values.empty() ? 0 : values[values.size() / 2] - values.front();
  }

  bool agrees(const Fitness& fitness) const {
    const double allowed = plan_.tolerance.value_or(0) * std::max(1.0, std::abs(settled_.value));
    return settled_.violation == 0 && fitness.violation == 0 &&
           (is_level(fitness, settled_, spread_) || std::abs(fitness.value - settled_.value) <= allowed);
  }

  void close_if_over(Active& active) {
    const Run& run = active.run;
    // A descent that leaves the integers alone settles nothing, and a scan and its descent begin at the best.
    const bool is_whole = run.kind != Kind::descent || domain_.reals.size() == domain_.free.size();
    const bool is_independent = run.kind != Kind::scan && run.kind != Kind::sample && !agrees(run.origin.fitness);
    const bool confirms = plan_.ends_on_agreement && is_independent && agrees(run.best.fitness);
    if (active.method->status() == Method::Status::running && run.spent < run.limit && !confirms) return;
    const bool has_converged = confirms || (active.method->status() == Method::Status::converged && is_whole);
    if (has_converged && run.best.fitness.beats(settled_) && !agrees(run.best.fitness)) agreeing_ = 0;
    if (has_converged && run.best.fitness.beats(settled_)) settled_ = run.best.fitness;
    if (&active == &polish_) return open(polish_, has_converged ? Run() : schedule_.polish(best_, left(), run.kind));

    if (run.kind == Kind::descent && has_converged && !confirms && !best_.fitness.beats(run.best.fitness))
      is_polished_ = true;
    if (has_converged && agrees(run.best.fitness)) agreeing_ += is_independent || agreeing_ == 0 ? 1 : 0;
    const bool is_settled = agrees(best_.fitness);
    const bool is_final =
        plan_.ends_on_agreement ? is_settled && agreeing_ >= 2 : plan_.has_islands() || (plan_.tolerance && is_settled);
    if (ending_ == Ending::budget && (is_final || domain_.free.empty())) ending_ = Ending::convergence;
    schedule_.note_end(run, has_converged);
    open(main_, Run());
  }

  void open_next() {
    if (left() <= 0 || ending_ == Ending::target || polish_.method) return;
    // The polish has one turn in the budget's last part, which the main search then goes on with.
    const Index reserve = schedule_.reserve();
    const bool is_due = is_main_over() || (left() <= reserve && evaluations_ + left() - polished_at_ > reserve);
    if (plan_.is_polished && !is_polished_ && is_due && !history_.empty()) {
      is_polished_ = true;
      polished_at_ = evaluations_;
      open(polish_, schedule_.polish(best_, left(), Kind::none));
    }
    if (!polish_.method && !main_.method && !is_main_over()) open(main_, schedule_.next(best_, left()));
  }

  Plan plan_;
  Domain domain_;
  Space space_;
  std::shared_ptr<const LeastSquares> squares_;
  Communicator sharers_;
  Evaluator evaluator_;
  Schedule schedule_;
  Active main_;
  Active polish_;
  DeviceArray<double> rows_;
  DeviceArray<Fitness> fitness_;

  Index evaluations_ = 0;
  Index main_steps_ = 0;
  std::vector<Fitness> history_;
  Candidate best_;
  double spread_ = 0;
  /// The best when it last changed in its first six digits, and the evaluations by then.
  Fitness anchor_{HUGE_VAL, HUGE_VAL};
  Index improved_at_ = 0;
  /// The best that a run has converged to, and how many runs have reached it.
  Fitness settled_{HUGE_VAL, HUGE_VAL};
  Index agreeing_ = 0;
  bool is_polished_ = false;
  Index polished_at_ = 0;
  Ending ending_ = Ending::budget;
};

}  // namespace

Solver<Result> start_search(const Communicator& comm, Plan plan, CompiledObjective objective) {
  objective.builtin.reset();  // no method evaluates its own candidates
  return make_solver<Search>(comm, std::move(plan), std::move(objective));
}

}  // namespace quinkit::evolve
