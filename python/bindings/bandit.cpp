#include <bit>
#include <quinkit/bandit.hpp>

#include "bindings.hpp"

namespace quinkit::python {
namespace {

// In Python a model is a dict of numbers and arrays, so that its pickle does not depend on the module that made it.

template <class T>
std::vector<T> array_in(const nb::dict& model, const char* name) {
  return model.contains(name) ? to_vector<T>(model[name]) : std::vector<T>();
}

bandit::Forest forest_of(const nb::dict& given) {
  bandit::Forest forest{.firsts = array_in<std::int32_t>(given, "firsts"),
                        .gains = array_in<float>(given, "gains"),
                        .leaves = array_in<float>(given, "leaves"),
                        .offset = option<double>(given, "offset"),
                        .edges = array_in<double>(given, "edges"),
                        .explores = option<bool>(given, "explores")};
  for (const std::int64_t node : array_in<std::int64_t>(given, "nodes"))
    forest.nodes.push_back(std::bit_cast<bandit::Forest::Node>(node));
  return forest;
}

bandit::Model model_of(const nb::dict& given, const bandit::Options& options) {
  bandit::Model model{.actions = option<Index>(given, "actions")};
  if (!given.contains("features")) return model;
  model.features = option<Index>(given, "features");
  model.intercept = options.intercept;
  model.minimize = options.minimize;
  model.ridge = option<double>(given, "ridge");
  model.rows_seen = option<Index>(given, "rows_seen");
  model.grams = array_in<double>(given, "grams");
  model.factors = array_in<double>(given, "factors");
  model.moments = array_in<double>(given, "moments");
  model.weights = array_in<double>(given, "weights");
  if (given.contains("nodes")) model.forest = forest_of(given);
  return model;
}

void add_forest(bandit::Forest forest, nb::dict& model) {
  std::vector<std::int64_t> nodes(forest.nodes.size());
  std::ranges::transform(forest.nodes, nodes.begin(), [](auto node) { return std::bit_cast<std::int64_t>(node); });
  model["importances"] = to_numpy(forest.importances());
  model["nodes"] = to_numpy(std::move(nodes));
  model["firsts"] = to_numpy(std::move(forest.firsts));
  model["gains"] = to_numpy(std::move(forest.gains));
  model["leaves"] = to_numpy(std::move(forest.leaves));
  model["edges"] = to_numpy(std::move(forest.edges));
  model["offset"] = forest.offset;
  model["explores"] = forest.explores;
}

nb::dict to_dict(bandit::Model learned) {
  nb::dict model;
  model["actions"] = learned.actions;
  model["features"] = learned.features;
  model["ridge"] = learned.ridge;
  model["rows_seen"] = learned.rows_seen;
  model["grams"] = to_numpy(std::move(learned.grams));
  model["factors"] = to_numpy(std::move(learned.factors));
  model["moments"] = to_numpy(std::move(learned.moments));
  model["weights"] = to_numpy(std::move(learned.weights));
  if (learned.forest.trees() > 0) add_forest(std::move(learned.forest), model);
  return model;
}

/// With rewards it gives the model that has learned from them, and without it gives the chosen actions.
nb::object play(Call& call, const Tensor& contexts, const nb::dict& known, const std::optional<Tensor>& actions,
                const std::optional<Tensor>& rewards, const nb::dict& given) {
  bandit::Options options{.policy = choice<bandit::Policy>(given, "policy"),
                          .alpha = option<double>(given, "alpha"),
                          .ridge = option<double>(given, "ridge"),
                          .intercept = option<bool>(given, "intercept"),
                          .minimize = option<bool>(given, "minimize"),
                          .full_feedback = rewards && !actions,
                          .seed = option<std::uint64_t>(given, "seed"),
                          .trees = option<Index>(given, "trees")};
  // Nobody asks what it would have chosen on the way, so one forest is enough.
  if (options.full_feedback) options.batch = std::numeric_limits<std::int32_t>::max();
  bandit::Model model = model_of(known, options);
  const bandit::Feedback feedback{view_of<bandit::Action>(call, actions, "actions"),
                                  view_of<double>(call, rewards, "rewards")};
  return with_real(contexts, [&]<class T>(T /*zero*/) {
    const View<T> rows = view_of<T>(call, contexts, "X");
    bandit::Result<T> result = call.run([&](const Context& context) {
      return call.finish(bandit::start(context, rows, std::move(model), options, feedback));
    });
    return rewards ? to_dict(std::move(result.model)) : to_numpy(result.actions);
  });
}

}  // namespace

void bind_bandit(nb::module_& module) {
  module.def("bandit", play, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg());
}

}  // namespace quinkit::python
