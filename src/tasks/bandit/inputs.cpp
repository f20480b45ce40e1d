#include "tasks/bandit/inputs.hpp"

#include "core/error.hpp"
#include "core/memory.hpp"
#include "core/runtime.hpp"
#include "core/text.hpp"
#include "core/unicode.hpp"
#include "io/source/join.hpp"
#include "io/source/labels.hpp"
#include "solvers/bandit/options.hpp"
#include "tasks/bandit/rewards.hpp"
#include "tasks/bandit/saved_model.hpp"
#include "tasks/bandit/scenario.hpp"
#include "tasks/bandit/task.hpp"
#include "tasks/solver_task.hpp"

namespace quinkit::bandit {
namespace {

bool has_feedback(const Settings& settings) {
  return settings.has("labels") || settings.has("rewards") || settings.has("logged") || settings.has("scenario");
}

/// A, its factor and their copies, and a round's sums.
double model_bytes(Index grams, Index actions, Index features) {
  const auto size = static_cast<double>(features);
  return static_cast<double>(grams) * size * size * 24 + static_cast<double>(actions) * size * (size * 8 + 64);
}

void check_keys(const Settings& settings) {
  if (settings.has("scenario")) {
    settings.refuse_changed({"contexts", "labels", "rewards", "logged", "model"},
                            "has no use beside 'scenario'; remove it");
    if (settings.given("feedback") && !settings.is("feedback", "full"))
      settings.refuse_key("feedback", "is always full with 'scenario'; remove it");
  } else if (!settings.has("contexts")) {
    settings.refuse_key("", "the key 'contexts' is missing; it takes a SOURCE");
  }
  if (settings.is("policy", "forest"))
    settings.refuse_changed({"ridge", "intercept"}, "has no use with a forest; remove it");
  settings.allow_only_if(settings.is("policy", "forest") && !settings.has("model"), {"trees"},
                         "a new 'policy: forest'");
  if (int{settings.has("labels")} + int{settings.has("rewards")} + int{settings.has("logged")} > 1)
    settings.refuse_key("", "takes only one of 'labels', 'rewards' and 'logged'; remove the others");
  if (!has_feedback(settings)) {
    if (!settings.has("model"))
      settings.refuse_key("", "needs feedback ('labels', 'rewards' or 'logged'), or a 'model' to choose with");
    settings.refuse_changed({"shuffle", "discount", "feedback", "folds"}, "has no use without feedback; remove it");
  }
  if (settings.has("logged") && settings.is("feedback", "full"))
    settings.refuse_key("feedback", "cannot be full, as logged data has one reward a row");
  if (settings.has("rewards")) {
    const Settings rewards = settings.map("rewards");
    const bool is_long = rewards.has("action") || rewards.has("value");
    if (is_long && !(rewards.has("action") && rewards.has("value") && rewards.has("key")))
      rewards.refuse_key("", "in long form needs all of 'key', 'action' and 'value'");
    if (is_long)
      rewards.refuse_changed({"columns", "drop", "categorical"}, "has no use beside 'action' and 'value'; remove it");
  }
  if (settings.has("model")) {
    const Settings model = settings.map("model");
    const bool imports = model.has("weights") || model.has("a_inverse");
    if (imports ? !model.has("weights") || !model.has("a_inverse") || model.has("stage") || model.has("path")
                : !model.has("stage"))
      model.refuse_key(
          "", "needs either 'stage', with a 'path' if it is in a result file, or both 'weights' and 'a_inverse'");
  }
}

/// Where a file gives them, that corrects the number.
Index folds_of(const Settings& settings) {
  constexpr Index usual = 10;
  if (settings.is_map("folds")) return usual;
  return settings.optional_integer("folds").value_or(settings.has("scenario") ? usual : 0);
}

void read_folds(const SourceContext& context, const Settings& settings, Inputs& inputs) {
  const Labels folds = read_labels(context, settings.map("folds"));
  inputs.folds = join_rows(context.comm, inputs.contexts, folds, folds.codes).rows;
  inputs.options.folds = std::ssize(folds.names);
}

Options options_of(const Settings& settings, std::uint64_t seed) {
  return {.policy = settings.choice<Policy>("policy"),
          .alpha = settings.real("alpha"),
          .ridge = settings.real("ridge"),
          .intercept = settings.truth("intercept") && !settings.is("policy", "forest"),
          .minimize = settings.truth("minimize"),
          .batch = settings.optional_integer("batch"),
          .shuffle = settings.truth("shuffle"),
          .discount = settings.real("discount"),
          .full_feedback = settings.is("feedback", "full") || settings.has("scenario"),
          .folds = folds_of(settings),
          .top = settings.optional_integer("top").value_or(0),
          .kernel = settings.choice<Kernel>("kernel"),
          .seed = seed,
          .trees = settings.integer("trees")};
}

void check_columns(const Settings& settings, const SavedModel& saved, const Array& contexts, Options& options) {
  const Index features = saved.model.features;
  if (!saved.encoding && !settings.given("intercept") && contexts.width() == features) options.intercept = false;
  if (contexts.width() + (options.intercept ? 1 : 0) != features) {
    settings.refuse_key(
        "contexts", fmt::format("has {}{}, but the model has {}{}", counted(contexts.width(), "column"),
                                options.intercept ? " and an intercept" : "", counted(features, "weight"),
                                saved.encoding ? "; its categories need a table in a text file" : " for each action"));
  }
  const std::vector<std::string> names =
      saved.imported ? saved.imported->weights.values.column_names : std::vector<std::string>();
  for (std::size_t at = 0; !names.empty() && at < contexts.column_names.size(); ++at) {
    if (folded_name(contexts.column_names[at]) == folded_name(names[at])) continue;
    settings.refuse_key("contexts",
                        fmt::format("has the column {} where the weights have {}; order them with 'columns'",
                                    in_quotes(contexts.column_names[at]), in_quotes(names[at])));
  }
}

/// What the feedback tells of the actions.
struct ActionsOutline {
  Index count = 2;
  /// Otherwise only the data tells, and there may be any number more.
  bool is_known = true;
  /// What a table in long form takes while it is turned.
  double long_bytes = 0;
};

ActionsOutline outline_actions(const OutlineContext& context, const Settings& settings, const ArrayOutline& contexts) {
  const Encoding unknown;  // names and not numbers, so its cells are left unchecked
  const auto shape_of = [&](const Settings& source, bool is_text) {
    return outline_dense(context.comm, source, context.earlier, {is_text ? &unknown : nullptr}).shape;
  };
  const auto columns_beside = [&](const Settings& holder, const std::string& key, bool is_text) {
    const ArrayOutline other =
        outline_dense(context.comm, holder.map(key), context.earlier, {is_text ? &unknown : nullptr});
    check_rows_match(holder, key, contexts, other);
    if (is_text && other.columns && other.columns->count != 1)
      holder.refuse_key(key, fmt::format("has {} columns; choose one with 'columns'", other.columns->count));
    return other.shape[1];
  };
  ActionsOutline actions{.is_known = false};
  for (const char* key : {"labels", "folds"}) {
    if (settings.is_map(key)) columns_beside(settings, key, true);
  }
  if (settings.has("logged")) {
    for (const std::string key : {"actions", "rewards", "propensities"})
      columns_beside(settings.map("logged"), key, key == "actions");
    if (settings.map("logged").has("target")) actions.count = columns_beside(settings.map("logged"), "target", false);
  }
  if (settings.has("rewards")) {
    const Settings rewards = settings.map("rewards");
    if (rewards.has("action")) {
      shape_of(rewards.with_alias("columns", "action"), true);
      const Index cells = shape_of(rewards.with_alias("columns", "value"), false)[0];
      actions = {std::max<Index>(2, cells / contexts.shape[0]), false, 100 * static_cast<double>(cells)};
    } else {
      actions = {columns_beside(settings, "rewards", false)};
    }
  }
  if (settings.has("allowed")) actions.count = columns_beside(settings, "allowed", false);
  return actions;
}

struct ModelOutline {
  Index actions = 0;
  bool is_forest = false;
};

std::optional<ModelOutline> outline_model(const OutlineContext& context, const Settings& settings) {
  if (!settings.has("model")) return std::nullopt;
  const Settings model = settings.map("model");
  if (model.has("weights")) {
    outline_dense(context.comm, model.map("a_inverse"), context.earlier);
    return ModelOutline{outline_dense(context.comm, model.map("weights"), context.earlier).shape[0]};
  }
  if (model.has("path")) {
    const StageRecord record = find_saved_stage({context.comm}, model);
    ModelOutline saved{.actions = 2};
    context.comm.together([&] {
      const StoredStage stored(record);
      saved.is_forest = stored.has("model/nodes");
      if (stored.has("action_names"))
        stored.with_array("action_names", [&](const StoredArray& names) { saved.actions = names.total_rows(); });
    });
    return saved;
  }
  const auto found = context.earlier.find(model.text("stage") + "/action_names");
  if (found == context.earlier.end())
    model.refuse_key("stage", "names no earlier bandit stage; for one in a result file add 'path'");
  return ModelOutline{found->second.shape.front(), context.earlier.contains(model.text("stage") + "/importances")};
}

}  // namespace

TaskOutline outline(const OutlineContext& context, const Settings& settings) {
  check_keys(settings);
  const Options options = options_of(settings, 0);
  blaming_keys(settings, [&] {
    options.check();
    if (settings.has("labels")) check_for_labels(options);
  });
  const std::optional<ModelOutline> model = outline_model(context, settings);
  const bool is_forest = options.policy == Policy::forest || (model && model->is_forest);
  const Encoding unknown;
  const bool is_trained = settings.has("model") && settings.map("model").has("stage");
  const ArrayOutline contexts =
      settings.has("scenario") ? outline_scenario(context.comm, settings)
                               : outline_dense(context.comm, settings.map("contexts"), context.earlier,
                                               {.trained = is_trained ? &unknown : nullptr, .is_by_order = is_forest});
  const Index rows = contexts.shape[0];
  const Index features = contexts.shape[1] + (options.intercept ? 1 : 0);
  const ActionsOutline of_actions = outline_actions(context, settings, contexts);
  const Index actions = model ? model->actions : of_actions.count;

  const Element real = element_of<double>;
  Outlines results{{"actions", contexts.one_per_row(element_of<Action>)},
                   {"scores", contexts.one_per_row(contexts.element)},
                   {"action_names", {{actions}, {Element::Kind::text}, false}}};
  if (!is_forest) results["weights"] = {{actions, features}, real, false};
  if (is_forest) results["importances"] = {{contexts.shape[1]}, real, false};
  if (options.top > 0) {
    results["ranked_actions"] = {{rows, options.top}, element_of<Action>, false};
    results["ranked_scores"] = {{rows, options.top}, contexts.element, false};
  }
  if (options.folds > 0) results["folds"] = results["actions"];
  if (has_feedback(settings)) results["mean_reward"] = {{}, real};
  for (const char* name : {"regret", "gap_closed", "baselines/single_best", "baselines/oracle"}) {
    if (has_feedback(settings) && !settings.has("logged")) results[name] = {{}, real};
  }
  for (const char* name : {"estimates/replay", "estimates/ips", "estimates/snips", "estimates/dr", "baselines/logged",
                           "matches", "effective_sample_size"}) {
    if (settings.has("logged")) results[name] = {{}, real};
  }
  const Index feedback_bytes = settings.has("rewards") ? 8 * actions : has_feedback(settings) ? 48 : 0;
  const double bytes =
      contexts.bytes() + static_cast<double>(rows) * static_cast<double>(feedback_bytes + 12 * (1 + options.top));
  const bool is_dealt = has_feedback(settings) && (context.ranks > 1 || options.shuffle || options.folds > 0);
  return {
      results,
      ((is_dealt ? 2 : 1) * bytes + of_actions.long_bytes) / static_cast<double>(context.ranks) +
          (is_forest ? 0 : model_bytes(shares_gram(options, settings.has("allowed")) ? 1 : actions, actions, features)),
      contexts.may_be_wider || !(model || of_actions.is_known) || is_forest};
}

Inputs read_inputs(const SourceContext& context, const Settings& settings) {
  Inputs inputs{options_of(settings, context.seed)};
  Options& options = inputs.options;
  std::optional<SavedModel> saved;
  if (settings.has("model")) saved = read_model(context, settings, options);
  if (saved && saved->imported && settings.differs("ridge"))
    context.comm.warn(settings.path_of("ridge") + ": has no effect, since an imported model's is in its 'a_inverse'");
  const bool is_forest = options.policy == Policy::forest;
  const Array& contexts = inputs.contexts.values;
  if (settings.has("scenario")) {
    read_scenario(context, settings, inputs);
  } else {
    inputs.contexts =
        read_dense(context, settings.map("contexts"),
                   {.trained = saved && saved->encoding ? &*saved->encoding : nullptr, .is_by_order = is_forest});
    if (saved) {
      check_columns(settings, *saved, contexts, options);
      inputs.action_names = saved->action_names;
    }
    inputs.feedback = read_feedback(context, settings, inputs.contexts, inputs.action_names, inputs.results);
  }
  if (settings.is_map("folds")) read_folds(context, settings, inputs);
  if (saved && inputs.action_names.empty()) inputs.action_names = numbered_names(saved->model.actions);
  const Index actions = std::ssize(inputs.action_names);
  if (saved && actions != saved->model.actions) {
    settings.refuse_key("model", fmt::format("has {}, but the feedback has {}; name them with a 'key' under 'weights'",
                                             counted(saved->model.actions, "action"), actions));
  }
  if (settings.has("allowed"))
    inputs.allowed = read_allowed(context, settings.map("allowed"), inputs.contexts, inputs.action_names);
  const Index features = contexts.width() + (options.intercept ? 1 : 0);
  const bool is_shared = shares_gram(options, inputs.allowed.has_value());
  const auto my_rows = static_cast<double>(contexts.rows().size());
  const double choice_bytes = my_rows * static_cast<double>((1 + options.top) * (4 + contexts.element().bytes));
  const std::string what =
      fmt::format("{}, with {} and {},", settings.where(), counted(actions, "action"), counted(features, "feature"));
  require_host_memory(
      context.comm,
      choice_bytes + (inputs.feedback && !is_forest ? model_bytes(is_shared ? 1 : actions, actions, features) : 0),
      what);
  if (has_gpu())
    require_device_memory(context.comm, choice_bytes + my_rows * static_cast<double>(contexts.row_bytes()), what);
  inputs.model = saved ? std::move(saved->model) : Model{actions};
  if (saved) inputs.imported = std::move(saved->imported);
  return inputs;
}

}  // namespace quinkit::bandit
