#include <quinkit/evolve.hpp>

#include "bindings.hpp"

namespace quinkit::python {
namespace {

/// `function` gets a flat array of its own, and gives a float; or if it is `vectorized`, an array of them.
nb::dict minimize(Call& call, const nb::callable& function, const nb::object& ends, const nb::dict& given) {
  evolve::Problem problem;
  const std::vector<double> bounds = to_vector<double>(ends);
  for (std::size_t at = 0; at < bounds.size(); at += 2) problem.bounds.push_back({bounds[at], bounds[at + 1]});
  const auto apply = [&](std::span<const double> values) {
    return function(to_numpy(std::vector(values.begin(), values.end())));
  };
  if (option<bool>(given, "vectorized")) {
    problem.objective = evolve::BatchFunction{[&](std::span<const double> candidates, std::span<double> values) {
      call.call_back([&] { std::ranges::copy(to_vector<double>(apply(candidates)), values.begin()); });
    }};
  } else {
    problem.objective = [&](std::span<const double> candidate) {
      double value = 0;
      call.call_back([&] { value = nb::cast<double>(apply(candidate)); });
      return value;
    };
  }
  const evolve::Options options{.algorithm = choice<evolve::Algorithm>(given, "algorithm"),
                                .evaluations = option<std::optional<Index>>(given, "evaluations"),
                                .seed = option<std::uint64_t>(given, "seed")};
  evolve::Result result =
      call.run([&](const Context& context) { return call.finish(evolve::start(context, problem, options)); });
  nb::dict found;
  found["x"] = to_numpy(std::move(result.best));
  found["fun"] = result.value;
  found["nfev"] = result.evaluations;
  found["nit"] = result.generations;
  found["success"] = result.converged;
  return found;
}

}  // namespace

void bind_evolve(nb::module_& module) { module.def("minimize", minimize); }

}  // namespace quinkit::python
