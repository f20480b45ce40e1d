#include "tasks/bandit/saved_model.hpp"
#include "tasks/bandit/scenario.hpp"
#include "tasks/bandit/task.hpp"

namespace quinkit::bandit {
namespace {

using Type = Key::Type;

const Keys& reward_keys() {
  static const Keys keys = [] {
    Keys all = source_keys();
    all.push_back(
        {.name = "action", .type = Type::column, .help = "For a table in long form, the column that names the action"});
    all.push_back({.name = "value", .type = Type::column, .help = "For a table in long form, the column of rewards"});
    return all;
  }();
  return keys;
}

const Keys& logged_keys() {
  static const Keys keys{
      source_key("actions", "The action that was taken for each row", true),
      source_key("rewards", "What it earned", true),
      source_key("propensities", "The chance with which it was taken, above 0 and at most 1", true),
      source_key("target",
                 "Another policy's probability for each row and action, to be valued in place of the stage's own")};
  return keys;
}

const Keys& model_keys() {
  static const Keys keys = [] {
    Keys all = saved_stage_keys();
    all.back().required = false;
    all.push_back(
        source_key("weights", "In place of a stage: a row of weights for each action, with any intercept's last"));
    all.push_back(
        source_key("a_inverse", "With weights: the inverse of A, as [d, d] for all actions or [actions, d, d]"));
    return all;
  }();
  return keys;
}

Keys keys() {
  Key rewards = source_key("rewards",
                           "Feedback: every action's reward for each row, as a column for each action or in long form");
  rewards.children = &reward_keys();
  Key folds = source_key("folds",
                         "Chooses for each row with a model that learned from the other folds: how many to draw, or a "
                         "column with each row's");
  folds.type = Type::integer;
  folds.minimum = folds_range.minimum;
  folds.maximum = folds_range.maximum;
  const Options usual;
  return {
      task_key(),
      source_key("contexts", "The rows to choose an action for; required without scenario"),
      {.name = "scenario",
       .type = Type::path,
       .help = "An ASlib folder, in place of contexts and feedback; it brings its measure, its direction and its folds",
       .change = Key::Change::harmless,
       .files_within = scenario_files()},
      source_key("labels", "Feedback: one column of classes, which are the actions; the right one earns 1"),
      rewards,
      {.name = "logged",
       .type = Type::map,
       .help = "Feedback: what another policy did and earned",
       .children = &logged_keys()},
      {.name = "model",
       .type = Type::map,
       .help = "A model to choose with; given feedback too, it goes on learning. A stage's policy and settings are the "
               "defaults",
       .children = &model_keys(),
       .supplies_defaults = true},
      choice_key("policy", policy_names(), usual.policy, "How an action is chosen"),
      option_key(trees_range, usual.trees, "How many a forest has"),
      option_key(
          alpha_range, usual.alpha,
          "The weight of the bonus, or the spread of thompson's draws; a forest has a bonus only with bandit feedback"),
      option_key(ridge_range, usual.ridge, "What A starts as, times the identity"),
      truth_key("intercept", usual.intercept, "Adds a last feature of 1"),
      option_key(batch_range, usual.batch,
                 "Rows a round (if not set, a 32nd of the rows seen, from 1 to 1,048,576); for a forest the fewest"),
      truth_key("shuffle", usual.shuffle, "Plays the rows in a random order; results stay in the input's"),
      source_key("allowed", "0 or 1 for each row and action; an action with 0 is never chosen"),
      option_key(discount_range, usual.discount,
                 "After a round, all that was learned before it is weighted by this to the power of the round's rows"),
      choice_key("feedback", {"bandit", "full"}, usual.full_feedback,
                 "full learns from every allowed action's reward, and not only the chosen one's"),
      folds,
      truth_key("minimize", usual.minimize, "The rewards are costs"),
      option_key(top_range, std::optional<Index>(), "Also ranks this many actions for each row"),
      kernel_key(usual.kernel, "scores and sums"),
  };
}

}  // namespace

const TaskKind& kind() {
  static const TaskKind task{
      .name = "bandit",
      .help = "Chooses an action for each row, and learns from the rewards",
      .step = "round",
      .keys = keys(),
      .results = {{"actions", "[n], positions in action_names"},
                  {"chosen", "[n], their names, if the rows have keys"},
                  {"scores", "[n], the chosen action's score when it was chosen"},
                  {"ranked_actions",
                   "With top, [n, top], best first and padded with -1; ranked_scores are padded with NaN"},
                  {"action_names", "[actions]"},
                  {"weights",
                   "Of a linear model, [actions, d], after the last round; model/a and model/b hold A and b"},
                  {"importances", "Of a forest, [d], each feature's share of what the trees explain"},
                  {"gap_closed", "0 if mean_reward is the single best action's, and 1 if it is the oracle's"},
                  {"mean_reward", "Over the rows with feedback; for logged data, the doubly robust estimate"},
                  {"regret", "The sum over those rows of how far the choice fell short of the best"},
                  {"baselines/single_best", "The mean reward of always taking baselines/single_best_action"},
                  {"baselines/oracle", "The mean reward of each row's best allowed action"},
                  {"history/regret",
                   "The regret after history/rows, at up to 100 points; history/single_best_regret beside it"},
                  {"folds", "With folds, [n], each row's fold"},
                  {"unmatched/contexts",
                   "After a join on keys, the rows with no feedback; unmatched/feedback counts the unused keys"},
                  {"estimates/dr", "For logged data, the policy's mean reward, with replay, ips and snips beside it"},
                  {"intervals/dr", "[2], a 95% confidence interval for each estimate"},
                  {"matches", "For logged data, the rows where the policy chose the logged action"},
                  {"effective_sample_size", "For logged data, how many rows of equal weight would tell as much"},
                  {"baselines/logged", "For logged data, its own mean reward"}},
      .outline = outline,
      .load = load,
      .illustrate = illustrate};
  return task;
}

}  // namespace quinkit::bandit
