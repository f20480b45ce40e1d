#include "tasks/bandit/saved_model.hpp"

#include "core/error.hpp"
#include "core/text.hpp"
#include "solvers/bandit/forest/scoring.hpp"
#include "solvers/bandit/triangles.hpp"

namespace quinkit::bandit {
namespace {

constexpr const char* intercept_name = "(intercept)";

Columns without_intercept(const Array& weights, bool intercept) {
  Columns columns{weights.width() - (intercept ? 1 : 0), weights.column_names};
  if (!columns.names.empty()) columns.names.resize(columns.count);
  return columns;
}

/// A key that is given replaces the model's setting, unless what it learned depends on that.
void inherit_settings(const Settings& stage, const StoredStage& stored, Options& options) {
  const auto number = [&](const std::string& name) { return *stored.read("model/" + name).data<double>(); };
  const auto inherit = [&]<class Value>(const char* key, Value& value) {
    const auto saved = static_cast<Value>(number(key));
    if (stage.given(key) && value != saved)
      stage.refuse_key(key, fmt::format("the model was trained with {}; remove this key", saved));
    value = saved;
  };
  inherit("ridge", options.ridge);
  inherit("intercept", options.intercept);
  inherit("minimize", options.minimize);
  if (!stage.given("alpha")) options.alpha = number("alpha");
  const std::string policy = stored.read("model/policy").texts().at(0);
  if (stage.given("policy") && stage.is("policy", "forest") != (policy == "forest"))
    stage.refuse_key("policy", fmt::format("the model was trained with {}; remove this key", policy));
  if (!stage.given("policy"))
    options.policy = static_cast<Policy>(std::ranges::find(policy_names(), policy) - policy_names().begin());
}

void read_regressions(const StoredStage& stored, SavedModel& saved) {
  Model& model = saved.model;
  const Array weights = stored.read("weights");
  model.features = weights.width();
  model.ridge = *stored.read("model/least_pivot").data<double>();
  model.grams = packed(stored.read("model/a").values<double>(), model.features);
  model.moments = stored.read("model/b").to_vector<double>();
  model.weights = weights.to_vector<double>();
  saved.encoding = Encoding::load(stored, "weights", "contexts", without_intercept(weights, model.intercept));
}

void read_forest(const StoredStage& stored, SavedModel& saved) {
  const Array edges = stored.read("model/edges");
  const Array nodes = stored.read("model/nodes");
  saved.model.features = edges.total_rows();
  saved.model.forest = {stored.read("model/firsts").to_vector<std::int32_t>(),
                        {nodes.data<Forest::Node>(), nodes.data<Forest::Node>() + nodes.total_rows()},
                        stored.read("model/gains").to_vector<float>(),
                        stored.read("model/leaves").to_vector<float>(),
                        *stored.read("model/offset").data<double>(),
                        edges.to_vector<double>(),
                        *stored.read("model/explores").data<Index>() != 0};
  Columns columns{edges.total_rows()};
  if (stored.has("model/features")) columns.names = stored.read("model/features").texts();
  saved.encoding = Encoding::load(stored, "importances", "contexts", columns);
}

void save_regressions(const Model& model, const Encoding& encoding, Arrays& results) {
  const Index size = model.features;
  Columns columns = encoding.encoded_columns();
  if (model.intercept && !columns.names.empty()) columns.names.emplace_back(intercept_name);
  results["weights"] = Array::of(model.weights, {model.actions, size});
  results["weights"].column_names = columns.names;
  results["weights"].row_keys = "action_names";
  const Index count = std::ssize(model.grams) / triangle(size);
  const Array grams = results["model/a"] = Array::whole(element_of<double>, {count, size, size});
  for (Index at = 0; at < count * size * size; ++at)
    grams.data<double>()[at] = entry_of(&model.grams[at / (size * size) * triangle(size)], at / size % size, at % size);
  results["model/b"] = Array::of(model.moments, {model.actions, size});
  results["model/least_pivot"] = Array::scalar(model.ridge);
  encoding.save(results, "weights");
}

void save_forest(const Model& model, const Encoding& encoding, Arrays& results) {
  const Forest& forest = model.forest;
  results["importances"] = Array::of(forest.importances());
  if (const Columns columns = encoding.encoded_columns(); !columns.names.empty()) {
    (results["model/features"] = Array::of_texts(columns.names)).column_names = {"feature"};
    results["importances"].row_keys = "model/features";
  }
  const Array nodes = results["model/nodes"] = Array::whole(element_of<std::int32_t>, {std::ssize(forest.nodes), 2});
  std::ranges::copy(forest.nodes, nodes.data<Forest::Node>());
  results["model/firsts"] = Array::of(forest.firsts);
  results["model/gains"] = Array::of(forest.gains);
  results["model/leaves"] = Array::of(forest.leaves, {std::ssize(forest.leaves) / model.actions, model.actions});
  results["model/offset"] = Array::scalar(forest.offset);
  results["model/edges"] = Array::of(forest.edges, {model.features, edge_count});
  results["model/explores"] = Array::scalar<Index>(forest.explores ? 1 : 0);
  encoding.save(results, "importances");
}

SavedModel read_stage(const SourceContext& context, const Settings& stage, Options& options) {
  const StageRecord record = find_saved_stage(context, stage.map("model"));
  if (record.provenance.settings.at("task") != "bandit")
    stage.refuse_key("model", fmt::format("the stage {} is no bandit; name one that is", in_quotes(record.name)));
  SavedModel saved;
  Model& model = saved.model;
  context.comm.together([&] {
    const StoredStage stored(record);
    inherit_settings(stage, stored, options);
    saved.action_names = stored.read("action_names").texts();
    model.actions = std::ssize(saved.action_names);
    model.rows_seen = *stored.read("model/rows").data<Index>();
    model.intercept = options.intercept;
    model.minimize = options.minimize;
    stored.has("model/nodes") ? read_forest(stored, saved) : read_regressions(stored, saved);
  });
  return saved;
}

SavedModel read_imported(const SourceContext& context, const Settings& stage) {
  const Communicator& comm = context.comm;
  const Settings keys = stage.map("model");
  const DenseRequest request{.precision = element_of<double>};
  const Dense weights = read_dense(context, keys.map("weights"), request);
  const Dense inverses = read_dense(context, keys.map("a_inverse"), request);
  SavedModel saved;
  Model& model = saved.model;
  const Index size = model.features = weights.values.width();
  model.actions = weights.values.total_rows();
  const Index values = inverses.values.total_rows() * inverses.values.width();
  if (values != size * size && values != model.actions * size * size) {
    keys.refuse_key("a_inverse",
                    fmt::format("has shape {}, but the weights ask for {} or {}", format_shape(inverses.shape),
                                format_shape({size, size}), format_shape({model.actions, size, size})));
  }
  saved.imported = {weights, inverses};
  if (weights.keys) saved.action_names = comm.gather_all(weights.keys->texts());
  return saved;
}

}  // namespace

const std::vector<std::string>& policy_names() {
  static const std::vector<std::string> names{"linucb", "linucb-shared", "thompson", "greedy", "uniform", "forest"};
  return names;
}

SavedModel read_model(const SourceContext& context, const Settings& stage, Options& options) {
  return stage.map("model").has("stage") ? read_stage(context, stage, options) : read_imported(context, stage);
}

void save_model(const Model& model, const Options& options, const std::vector<std::string>& action_names,
                const Encoding& encoding, Arrays& results) {
  results["action_names"] = Array::of_texts(action_names);
  results["action_names"].column_names = {"action"};
  (options.policy == Policy::forest ? save_forest : save_regressions)(model, encoding, results);
  results["model/rows"] = Array::scalar(model.rows_seen);
  results["model/policy"] = Array::of_texts({policy_names()[static_cast<int>(options.policy)]});
  results["model/alpha"] = Array::scalar(options.alpha);
  results["model/ridge"] = Array::scalar(options.ridge);
  results["model/intercept"] = Array::scalar(options.intercept ? 1.0 : 0.0);
  results["model/minimize"] = Array::scalar(options.minimize ? 1.0 : 0.0);
}

}  // namespace quinkit::bandit
