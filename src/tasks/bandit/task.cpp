#include "tasks/bandit/task.hpp"

#include "core/text.hpp"
#include "tasks/bandit/inputs.hpp"
#include "tasks/solver_task.hpp"

namespace quinkit::bandit {
namespace {

// These two add the results, and give the sentence.
std::string add_results(const Baselines& found, const char* what, const std::vector<std::string>& names,
                        Arrays& results) {
  results["mean_reward"] = Array::scalar(found.mean_reward);
  results["gap_closed"] = Array::scalar(found.gap_closed());
  results["regret"] = Array::scalar(found.regret.back());
  results["baselines/single_best"] = Array::scalar(found.single_best);
  results["baselines/single_best_action"] = Array::scalar(found.single_best_action);
  results["baselines/oracle"] = Array::scalar(found.oracle);
  results["history/rows"] = Array::of(found.rows);
  results["history/regret"] = Array::of(found.regret);
  results["history/single_best_regret"] = Array::of(found.single_best_regret);
  return fmt::format("mean {} {}, against {} for always {} and {} for an oracle", what,
                     format_real(found.mean_reward, 4), format_real(found.single_best, 4),
                     in_quotes(names[found.single_best_action]), format_real(found.oracle, 4));
}

std::string add_results(const Estimates& found, const char* what, Arrays& results) {
  const std::map<std::string, Estimate> all{
      {"replay", found.replay}, {"ips", found.ips}, {"snips", found.snips}, {"dr", found.doubly_robust}};
  for (const auto& [name, estimate] : all) {
    results["estimates/" + name] = Array::scalar(estimate.value);
    results["intervals/" + name] =
        Array::of(std::vector{estimate.value - estimate.margin, estimate.value + estimate.margin});
  }
  results["mean_reward"] = results["estimates/dr"];
  results["baselines/logged"] = Array::scalar(found.logged);
  results["matches"] = Array::scalar(found.matches);
  results["effective_sample_size"] = Array::scalar(found.effective_sample_size);
  return fmt::format("mean {} {} ± {} (doubly robust, 95%; {} in effect), against {} as logged", what,
                     format_real(found.doubly_robust.value, 4), format_real(found.doubly_robust.margin, 2),
                     counted(std::llround(found.effective_sample_size), "row"), format_real(found.logged, 4));
}

template <class T>
class BanditTask final : public SolverTask<Result<T>> {
 public:
  BanditTask(const Communicator& comm, const Settings& settings, Inputs inputs)
      : SolverTask<Result<T>>(comm, settings),
        inputs_(std::move(inputs)),
        rows_(inputs_.contexts.values.total_rows()) {}

  Arrays results() override {
    Arrays results = choices();
    const Options& options = inputs_.options;
    const std::vector<std::string>& names = inputs_.action_names;
    const char* const what = !inputs_.measure.empty() ? inputs_.measure.c_str() : options.minimize ? "cost" : "reward";
    summary_ = fmt::format("{}, {}{}: ", counted(rows_, "row"), counted(std::ssize(names), "action"),
                           options.folds > 0 ? fmt::format(", held out in {} folds", options.folds) : "");
    if (result_.baselines) summary_ += add_results(*result_.baselines, what, names, results);
    if (result_.baselines && options.folds > 0 && !std::isnan(result_.baselines->gap_closed()))
      summary_ =
          fmt::format("closes {:.1f}% of the gap to an oracle; {}", 100 * result_.baselines->gap_closed(), summary_);
    if (!inputs_.measure.empty()) summary_ += "; the cost of computing features is not counted";
    if (result_.estimates && inputs_.feedback && inputs_.feedback->target) summary_ += "the target policy has ";
    if (result_.estimates) summary_ += add_results(*result_.estimates, what, results);
    if (!inputs_.feedback) summary_ = describe_choices();
    results.insert(inputs_.results.begin(), inputs_.results.end());
    save_model(result_.model, options, names, inputs_.contexts.encoding, results);
    inputs_.contexts.save_origin(results);
    return results;
  }

  std::string summary() const override { return summary_; }

 private:
  using SolverTask<Result<T>>::comm_;
  using SolverTask<Result<T>>::result_;

  Solver<Result<T>> start(const Context& context) override {
    if (std::optional<Imported>& imported = inputs_.imported) {
      inputs_.model = import_model(context, hand_over<double>(imported->weights.values, imported->weights),
                                   hand_over<double>(imported->a_inverse.values, imported->a_inverse), inputs_.options);
    }
    Dense& contexts = inputs_.contexts;
    Feedback feedback;
    if (std::optional<KnownRewards>& known = inputs_.feedback) {
      if (known->kind != KnownRewards::Kind::table) feedback.actions = hand_over<Action>(known->actions, contexts);
      if (known->kind != KnownRewards::Kind::labels) feedback.rewards = hand_over<double>(known->rewards, contexts);
      if (known->propensities) feedback.propensities = hand_over<double>(*known->propensities, contexts);
      if (known->target) feedback.target = hand_over<double>(*known->target, contexts);
    }
    if (inputs_.folds) feedback.folds = hand_over<std::int32_t>(*inputs_.folds, contexts);
    OptionalView<std::uint32_t> allowed;
    if (inputs_.allowed) allowed = hand_over<std::uint32_t>(*inputs_.allowed, contexts);
    return bandit::start(context, hand_over<T>(contexts.values, contexts), std::move(inputs_.model), inputs_.options,
                         std::move(feedback), std::move(allowed));
  }

  /// The results that have a row for each of the input's.
  Arrays choices() const {
    const Range mine = inputs_.contexts.values.rows();
    Arrays results{{"actions", array_of(result_.actions, {rows_}, mine)},
                   {"scores", array_of(result_.scores, {rows_}, mine)}};
    results["actions"].value_names = "action_names";
    if (const Index top = inputs_.options.top; top > 0) {
      (results["ranked_actions"] = array_of(result_.ranked_actions, {rows_, top}, mine)).value_names = "action_names";
      results["ranked_scores"] = array_of(result_.ranked_scores, {rows_, top}, mine);
    }
    if (inputs_.options.folds > 0) results["folds"] = array_of(result_.folds, {rows_}, mine);
    if (!inputs_.contexts.keys) return results;
    const std::vector<std::string>& names = inputs_.action_names;
    const auto name_of = [&](Index row) -> std::string_view { return names[result_.actions[row]]; };
    results["chosen"] = Array::of_row_texts(comm_, mine.size(), name_of, Array::of_texts(names).element().bytes);
    for (auto& entry : results) entry.second.row_keys = "keys";
    return results;
  }

  std::string describe_choices() const {
    const std::vector<std::string>& names = inputs_.action_names;
    if (const std::optional<Array>& keys = inputs_.contexts.keys; keys && rows_ <= 5) {
      std::vector<std::string> each(result_.actions.size());
      for (Index row = 0; row < std::ssize(each); ++row)
        each[row] = in_quotes(names[result_.actions[row]]) + " for " + in_quotes(keys->text(row));
      return "chose " + join(comm_.gather_all(each));
    }
    std::vector<Index> counts(names.size());
    for (const Action action : result_.actions) ++counts[action];
    comm_.sum(counts);
    const auto most = std::max_element(counts.begin(), counts.end());
    return fmt::format("chose among {} for {}, most often {} ({})", counted(std::ssize(names), "action"),
                       counted(rows_, "row"), in_quotes(names[most - counts.begin()]), counted(*most, "row"));
  }

  Inputs inputs_;
  Index rows_;
  std::string summary_;
};

}  // namespace

std::unique_ptr<Task> load(const SourceContext& context, const Settings& settings) {
  Inputs inputs = read_inputs(context, settings);
  return with_real(inputs.contexts.values.element(), [&](auto zero) -> std::unique_ptr<Task> {
    return std::make_unique<BanditTask<decltype(zero)>>(context.comm, settings, std::move(inputs));
  });
}

}  // namespace quinkit::bandit
