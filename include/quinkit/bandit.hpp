#pragma once

// Chooses an action for each float or double row, with the same bits on any ranks and threads: by a ridge regression
// for each action, as LinUCB and its kin do, or by a forest, for which NaN is a missing value. A step is one round.
//
// All functions are collective. Views are borrowed until the solver is gone; those on a GPU are also copied to the
// host. They throw InputError for values out of range or scores that overflow, and OptionError.

#include <quinkit/solver.hpp>

namespace quinkit::bandit {

using Action = std::int32_t;

enum class Policy { linucb, linucb_shared, thompson, greedy, uniform, forest };

struct Options {
  Policy policy = Policy::linucb;
  /// The weight of the bonus, or the spread of Thompson's draws.
  double alpha = 1;
  // A model that has learned must have done so with the same three.
  double ridge = 1;
  bool intercept = true;
  bool minimize = false;
  /// Rows a round, or for a forest the fewest; if not set, it grows with the rows seen.
  std::optional<Index> batch;
  bool shuffle = false;
  /// For each row.
  double discount = 1;
  /// Learns from every allowed action's reward, and not only the chosen one's.
  bool full_feedback = false;
  /// If not 0, chooses for each row with a model that learned from the other folds.
  Index folds = 0;
  /// If not 0, also ranks this many actions for each row.
  Index top = 0;
  Kernel kernel = Kernel::tuned;
  std::uint64_t seed = 0;
  /// Of a forest that has not learned yet. A forest takes no `ridge`, `intercept` or `discount`.
  Index trees = 100;

  void check() const;
};

/// Regression trees whose leaves have a reward for each action. Keep it whole; its layout is the library's own.
struct Forest {
  struct Node {
    std::int32_t next;
    std::uint32_t test;
  };

  /// Each tree's first node, and last their number.
  std::vector<std::int32_t> firsts;
  std::vector<Node> nodes;
  /// Each node's share of what its tree explains.
  std::vector<float> gains;
  /// [leaves, actions], less `offset`.
  std::vector<float> leaves;
  double offset = 0;
  /// For each feature, the values between its bins.
  std::vector<double> edges;
  /// Whether it learned from its own choices, and so adds `alpha` times its trees' standard deviation to a score.
  bool explores = false;

  Index trees() const { return firsts.empty() ? 0 : std::ssize(firsts) - 1; }
  /// Each feature's share of what the trees explain.
  std::vector<double> importances() const;
};

/// The same on every rank. With only `actions` set, it has seen nothing. Triangles are lower ones, packed by rows.
struct Model {
  Index actions = 0;
  /// With the intercept, which is the last.
  Index features = 0;
  bool intercept = true;
  bool minimize = false;
  /// 0 if it is not known.
  double ridge = 0;
  Index rows_seen = 0;
  /// A, as one triangle for all actions or one for each.
  std::vector<double> grams;
  /// The inverses of their Cholesky factors; computed if this is empty.
  std::vector<double> factors;
  /// b and A⁻¹b, [actions, features].
  std::vector<double> moments;
  std::vector<double> weights;
  /// In place of those four.
  Forest forest;
};

/// For this rank's rows, in one of three forms.
///
///   actions alone   the right class, which earns 1; or -1 where it is not known
///   rewards alone   [rows, actions]; NaN in a row of which nothing is known
///   both            a log of what was done and earned; with `propensities`, the policy's value is estimated
struct Feedback {
  OptionalView<Action> actions;
  OptionalView<double> rewards;
  OptionalView<double> propensities;
  /// [rows, actions], the probabilities of another policy, whose value is then the one estimated.
  OptionalView<double> target;
  /// Each row's fold, below `Options::folds`; drawn at random if not given.
  OptionalView<std::int32_t> folds;
};

/// Means are over the rows with feedback.
struct Baselines {
  double mean_reward = 0;
  Action single_best_action = 0;
  double single_best = 0;
  double oracle = 0;
  /// The regret of the policy and of that action, after these many rows.
  std::vector<Index> rows;
  std::vector<double> regret;
  std::vector<double> single_best_regret;

  /// 0 for the single best and 1 for the oracle; NaN if those are level.
  double gap_closed() const;
};

struct Estimate {
  double value = 0;
  /// Half of its 95% confidence interval.
  double margin = 0;
};

struct Estimates {
  Estimate replay;
  Estimate ips;
  Estimate snips;
  Estimate doubly_robust;
  /// The log's own mean reward, and the rows where the policy chose its action.
  double logged = 0;
  Index matches = 0;
  /// How many rows of equal weight would tell as much.
  double effective_sample_size = 0;
};

/// The Values are of this rank's rows, and all else is the same on every rank.
template <class T>
struct Result {
  Model model;
  Values<Action> actions;
  Values<T> scores;
  /// [rows, top], padded with -1 and NaN.
  Values<Action> ranked_actions;
  Values<T> ranked_scores;
  Values<std::int32_t> folds;
  std::optional<Baselines> baselines;
  std::optional<Estimates> estimates;
};

/// Chooses and learns, round by round; without feedback it only chooses. `allowed` has a bit for each action, in
/// words for each row, the lowest bit of the first word being action 0.
template <class T>
Solver<Result<T>> start(const Context& context, View<T> contexts, Model model, const Options& options,
                        Feedback feedback = {}, OptionalView<std::uint32_t> allowed = {});

template <class T>
Result<T> learn(const Context& context, View<T> contexts, Model model, const Options& options, Feedback feedback) {
  return start(context, std::move(contexts), std::move(model), options, std::move(feedback)).finish();
}

template <class T>
Result<T> select(const Context& context, View<T> contexts, Model model, const Options& options = {}) {
  return start(context, std::move(contexts), std::move(model), options).finish();
}

/// A model from elsewhere: weights [actions, features], and the inverse of A, of which there is one or one for each
/// action. The ranks share their rows like any others.
Model import_model(const Context& context, View<double> weights, View<double> a_inverse, const Options& options);

}  // namespace quinkit::bandit
