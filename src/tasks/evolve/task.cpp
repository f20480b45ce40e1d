#include "tasks/evolve/task.hpp"

#include <fmt/format.h>

#include <array>

#include "core/text.hpp"
#include "solvers/evolve/evolution.hpp"
#include "solvers/evolve/least_squares.hpp"
#include "tasks/evolve/inputs.hpp"
#include "tasks/solver_task.hpp"

namespace quinkit::evolve {
namespace {

class EvolveTask final : public SolverTask<Result> {
 public:
  EvolveTask(const Communicator& comm, const Settings& settings, Inputs inputs)
      : SolverTask(comm, settings),
        inputs_(std::move(inputs)),
        dispatcher_(inputs_.objective.dispatcher.get()),
        squares_(inputs_.objective.squares) {}

  bool keeps_parts_of_steps() const override { return dispatcher_ != nullptr; }
  Index parts() const override { return dispatcher_ != nullptr ? dispatcher_->evaluated() : 0; }

  void conclude(const Pause& pause) override {
    SolverTask::conclude(pause);
    if (inputs_.tuned != nullptr && result_.violation < HUGE_VAL) at_best_ = inputs_.tuned->results_for(result_.best);
    if (inputs_.fit) inputs_.fit->save(result_.best, at_best_);
    if (squares_) find_standard_errors();
  }

  Arrays results() override {
    Arrays results = has_front() ? front_results() : best_results();
    results["names"] = Array::of_texts(inputs_.names);
    results["evaluations"] = Array::scalar(result_.evaluations);
    results["generations"] = Array::scalar(result_.generations);
    results["converged"] = Array::scalar<Index>(result_.converged ? 1 : 0);
    if (inputs_.plan.is_constrained) results["violation"] = Array::scalar(result_.violation);
    if (dispatcher_ != nullptr) dispatcher_->add_history(results, inputs_.names);
    return results;
  }

  std::string summary() const override {
    constexpr std::array endings{"the budget was spent", "the target was reached", "the search converged"};
    const std::string ending =
        fmt::format("{} after {}{}", endings.at(static_cast<std::size_t>(result_.ending)),
                    counted(result_.evaluations, "evaluation"), result_.converged ? "" : ", without converging");
    if (has_front()) return fmt::format("a front of {}; {}", counted(front_size(), "candidate"), ending);
    const std::vector<double>& best = result_.best;
    std::vector<std::string> genes;
    for (std::size_t at = 0; best.size() <= most_summarised && at < best.size(); ++at)
      genes.push_back(fmt::format("{} = {}", inputs_.names[at], format_real(best[at], 7)));
    return fmt::format("best {} {}{}{}; {}", inputs_.value_name, format_real(result_.value, 10),
                       genes.empty() ? "" : " at ", join(genes), ending);
  }

  std::vector<std::string> details() const override {
    std::vector<std::string> lines;
    for (std::size_t at = 0; at < std::min<std::size_t>(errors_.size(), 100); ++at)
      lines.push_back(fmt::format("{}: {}, with a standard error of {}", inputs_.names[at],
                                  format_real(result_.best[at], 7), format_real(errors_[at], 3)));
    return lines;
  }

  bool stopped_at_limit() const override { return result_.ending == Ending::budget; }

 private:
  static constexpr std::size_t most_summarised = 6;

  bool has_front() const { return inputs_.plan.objectives > 1; }
  Index front_size() const { return std::ssize(result_.front_values) / inputs_.plan.objectives; }

  Arrays front_results() const {
    Arrays results{{"front", Array::of(result_.front, {front_size(), std::ssize(inputs_.names)})},
                   {"front_values", Array::of(result_.front_values, {front_size(), inputs_.plan.objectives})}};
    results["front"].column_names = inputs_.names;
    results["front_values"].column_names = inputs_.objective_names;
    return results;
  }

  Arrays best_results() {
    Arrays results{{"best", Array::of(result_.best)},
                   {"best_value", Array::scalar(result_.value)},
                   {"history/best", Array::of(result_.history)}};
    results["best"].row_keys = "names";
    if (squares_) (results["standard_errors"] = Array::of(errors_)).row_keys = "names";
    results.merge(at_best_);
    return results;
  }

  void find_standard_errors() {
    const Domain domain(inputs_.plan.genes);
    errors_.assign(inputs_.names.size(), NAN);
    if (!std::isfinite(result_.value)) return;
    errors_ = squares_->standard_errors(result_.best, domain);
    std::vector<std::string> undetermined;
    std::vector<std::string> held;
    for (const int j : domain.reals) {
      const double searched = encoded(domain.genes[j], result_.best[j]);
      if (std::isinf(errors_[j])) {
        undetermined.push_back(in_quotes(inputs_.names[j]));
      } else if (std::min(searched - domain.low[j], domain.high[j] - searched) <= 1e-12 * domain.width(j)) {
        held.push_back(in_quotes(inputs_.names[j]));
      }
    }
    if (!undetermined.empty())
      comm_.warn(
          fmt::format("the data do not determine {}, so other values fit as well; fix a parameter by equal 'bounds'",
                      join(undetermined)));
    if (!held.empty())
      comm_.warn(fmt::format(
          "the fit ends on the bound of {}, so the standard errors are only a guide; widen 'bounds' if you can",
          join(held)));
  }

  Solver<Result> start(const Context& /*context*/) override {
    return start_evolution(comm_, inputs_.plan, std::move(inputs_.objective));
  }

  Inputs inputs_;
  /// The solver owns it.
  const Dispatcher* dispatcher_;
  std::shared_ptr<const LeastSquares> squares_;
  std::vector<double> errors_;
  Arrays at_best_;
};

}  // namespace

std::unique_ptr<Task> load(KindOf kind_of, const SourceContext& context, const Settings& settings) {
  return std::make_unique<EvolveTask>(context.comm, settings, read_inputs(kind_of, context, settings));
}

}  // namespace quinkit::evolve
