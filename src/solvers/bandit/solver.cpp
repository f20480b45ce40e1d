// Checks a caller's arguments, and starts the solver that they ask for.

#include <numeric>
#include <quinkit/bandit.hpp>

#include "core/text.hpp"
#include "solvers/bandit/forest/forest.hpp"
#include "solvers/bandit/rounds.hpp"

namespace quinkit::bandit {
namespace {

/// Takes a view that has a row for each context. Unless it is checked, `is_valid(row)` is asked of each.
template <class T, class IsValid>
Array take_beside(const Communicator& comm, View<T> view, const char* name, const Input& contexts, Index columns,
                  const char* rule, const IsValid& is_valid) {
  Input input(comm, std::move(view), name);
  input.require_beside(contexts, columns);
  Array array = input.take();
  if (input.is_checked()) return array;
  comm.together([&] {
    for (Index row = 0; row < array.rows().size(); ++row) {
      if (!is_valid(std::span<const T>(array.data<T>() + row * columns, columns)))
        refuse("{}: {}", input.row_name(array.rows().begin + row), rule);
    }
  });
  return array;
}

KnownRewards take_feedback(const Communicator& comm, Feedback feedback, const Input& contexts, Index actions) {
  using Kind = KnownRewards::Kind;
  KnownRewards known{!feedback.actions ? Kind::table : feedback.rewards ? Kind::logged : Kind::labels};
  if (feedback.propensities && known.kind != Kind::logged) refuse("propensities need both actions and rewards");
  if (feedback.target && !feedback.propensities) refuse("a target policy needs propensities");
  if (feedback.actions) {
    const Action lowest = known.kind == Kind::labels ? -1 : 0;
    known.actions =
        take_beside(comm, std::move(*feedback.actions), "the actions", contexts, 1, "is none of the model's actions",
                    [&](auto row) { return row[0] >= lowest && row[0] < actions; });
  }
  if (feedback.rewards) {
    const bool is_table = known.kind == Kind::table;
    known.rewards =
        take_beside(comm, std::move(*feedback.rewards), "the rewards", contexts, is_table ? actions : 1,
                    "has a reward that is NaN or beyond 1e18", [&](auto row) {
                      return std::ranges::all_of(row, [](double value) { return std::abs(value) <= largest_reward; }) ||
                             (is_table && std::ranges::all_of(row, [](double value) { return std::isnan(value); }));
                    });
  }
  if (feedback.propensities) {
    known.propensities = take_beside(comm, std::move(*feedback.propensities), "the propensities", contexts, 1,
                                     "must be above 0 and at most 1",
                                     [](auto row) { return row[0] >= least_propensity && row[0] <= 1; });
  }
  if (feedback.target) {
    known.target = take_beside(comm, std::move(*feedback.target), "the target", contexts, actions,
                               "must be probabilities that add up to 1", [](auto row) {
                                 return std::ranges::all_of(row, [](double value) { return value >= 0; }) &&
                                        std::abs(std::accumulate(row.begin(), row.end(), 0.0) - 1) <= probability_slack;
                               });
  }
  const std::span<double> rewards = known.rewards.values<double>();
  const bool knows_any =
      known.kind == Kind::table
          ? std::ranges::any_of(rewards, [](double value) { return !std::isnan(value); })
          : std::ranges::any_of(known.actions.values<Action>(), [](Action action) { return action >= 0; });
  if (!comm.any(knows_any)) refuse("the feedback knows nothing of any row");
  return known;
}

void check_trained(const Model& model, const Options& options, Index features) {
  if (model.intercept != options.intercept) throw OptionError("intercept", "is not as the model was trained");
  if (model.minimize != options.minimize) throw OptionError("minimize", "is not as the model was trained");
  if (model.ridge != 0 && model.ridge != options.ridge) throw OptionError("ridge", "is not as the model was trained");
  if (model.features != features)
    refuse("the contexts give {}, but the model has {}", counted(features, "feature"), model.features);
  if (options.policy == Policy::forest) return check_forest(model);
  const Index grams = std::ssize(model.grams);
  if ((grams != triangle(features) && grams != model.actions * triangle(features)) ||
      (!model.factors.empty() && std::ssize(model.factors) != grams) ||
      std::ssize(model.moments) != model.actions * features || model.weights.size() != model.moments.size())
    refuse("the model's arrays do not fit its actions and features");
}

Regressions ready_forest(Model model, const Options& options, Index features, bool learns) {
  if (!model.grams.empty()) throw OptionError("policy", "cannot be forest, as the model is linear; remove this key");
  if (model.actions > most_forest_actions || features > most_forest_features)
    throw OptionError("policy", fmt::format("forest takes {} actions and {} features, and there are {} and {}",
                                            most_forest_actions, most_forest_features, model.actions, features));
  if (model.forest.trees() == 0) {
    if (!learns) refuse("a forest that has not learned cannot choose");
    return Regressions(
        {.actions = model.actions, .features = features, .intercept = false, .minimize = options.minimize});
  }
  check_trained(model, options, features);
  return Regressions(std::move(model));
}

Regressions ready(const Communicator& comm, Model model, const Options& options, Index features, bool has_mask,
                  bool learns) {
  if (options.policy == Policy::forest) return ready_forest(std::move(model), options, features, learns);
  if (model.forest.trees() > 0) throw OptionError("policy", "must be forest, as the model is one");
  if (model.grams.empty()) {
    Regressions fresh(model.actions, features, options.ridge, shares_gram(options, has_mask));
    fresh.intercept = options.intercept;
    fresh.minimize = options.minimize;
    return fresh;
  }
  check_trained(model, options, features);
  if (model.ridge == 0 && options.discount < 1)
    throw OptionError("discount", "needs a model whose ridge is known, which an imported one's is not");
  Regressions trained(std::move(model));
  if (learns && options.policy == Policy::linucb_shared && trained.gram_count() > 1)
    throw OptionError("policy",
                      "linucb-shared learns with one A, but the model has one for each action; choose linucb");
  if (trained.factors.empty()) {
    trained.factors.resize(trained.grams.size());
    trained.mark_all_stale();
    trained.stale_weights.clear();
    comm.interruptibly(trained.renewal_operations() * comm.size(), [&] { trained.renew_stale(); });
    trained.stale_factors.clear();
  }
  if (learns && !shares_gram(options, has_mask)) trained.unshare();
  return trained;
}

}  // namespace

void Options::check() const {
  alpha_range.check(alpha);
  ridge_range.check(ridge);
  batch_range.check(batch);
  discount_range.check(discount);
  if (folds != 0) folds_range.check(folds);
  if (top != 0) top_range.check(top);
  trees_range.check(trees);
  if (policy == Policy::forest && discount < 1) throw OptionError("discount", "has no use with a forest; remove it");
  if (folds != 0 && discount < 1)
    throw OptionError("discount", "has no use with 'folds', which shuffle the rows; remove it");
}

template <class T>
Solver<Result<T>> start(const Context& context, View<T> contexts, Model model, const Options& options,
                        Feedback feedback, OptionalView<std::uint32_t> allowed) {
  const Communicator& comm = Access::comm(context);
  const Region region(comm, "quinkit::bandit::start");
  options.check();
  Problem problem{options, Input(comm, std::move(contexts), "the contexts")};
  problem.options.shuffle = options.shuffle || options.folds > 0;
  const Input& rows = problem.contexts;
  rows.require_values();
  const bool is_forest = options.policy == Policy::forest;
  if (is_forest) {
    problem.options.intercept = false;
    if (model.forest.trees() > 0) problem.options.trees = model.forest.trees();
  } else {
    rows.require_finite(comm);
  }
  const Index actions = model.actions;
  if (actions < 1 || actions > std::numeric_limits<Action>::max()) refuse("the model must have at least one action");
  const bool learns = feedback.actions || feedback.rewards || feedback.propensities || feedback.target;
  if (options.folds > 0 && !learns) throw OptionError("folds", "has no use without feedback; remove it");
  if (options.folds > rows.total_rows())
    throw OptionError("folds", fmt::format("is more than the {}; choose fewer", counted(rows.total_rows(), "row")));
  if (options.full_feedback && feedback.actions && feedback.rewards)
    throw OptionError("full_feedback", "cannot be, as logged data has one reward a row");
  if (feedback.actions && !feedback.rewards) check_for_labels(options);
  if (allowed) {
    problem.allowed =
        take_beside(comm, std::move(*allowed), "the allowed actions", rows, divide_up(actions, 32),
                    "allows no action; allow at least one", [&](auto words) {
                      return std::any_of(words.begin(), words.end() - 1, [](Word word) { return word != 0; }) ||
                             static_cast<Word>(words.back() << (31 - (actions - 1) % 32)) != 0;
                    });
  }
  if (feedback.folds) {
    problem.folds = take_beside(comm, std::move(*feedback.folds), "the folds", rows, 1, "is none of the folds",
                                [&](auto fold) { return fold[0] >= 0 && fold[0] < options.folds; });
  }
  const Index features = rows.columns() + (problem.options.intercept ? 1 : 0);
  problem.model = ready(comm, std::move(model), problem.options, features, problem.allowed.has_value(), learns);
  if (!learns) return start_selection<T>(comm, std::move(problem));
  KnownRewards known = take_feedback(comm, std::move(feedback), rows, actions);
  return (is_forest ? start_forest<T> : start_learning<T>)(comm, std::move(problem), std::move(known));
}

template Solver<Result<float>> start(const Context&, View<float>, Model, const Options&, Feedback,
                                     OptionalView<std::uint32_t>);
template Solver<Result<double>> start(const Context&, View<double>, Model, const Options&, Feedback,
                                      OptionalView<std::uint32_t>);

}  // namespace quinkit::bandit
