#include <quinkit/bandit.hpp>

#include "core/input.hpp"
#include "core/runtime.hpp"
#include "core/threads.hpp"
#include "solvers/bandit/regressions.hpp"
#include "solvers/bandit/triangles.hpp"

namespace quinkit::bandit {
namespace {

void check_symmetry(const std::string& name, const double* matrix, Index number, Index size) {
  for (Index i = 0; i < size; ++i) {
    for (Index j = i + 1; j < size; ++j) {
      const double scale = std::sqrt(std::abs(matrix[i * size + i] * matrix[j * size + j]));
      if (std::abs(matrix[i * size + j] - matrix[j * size + i]) > 1e-3 * scale)
        refuse("{}: matrix {} is not symmetric at row {}, column {}; mend it", name, number, i, j);
    }
  }
}

}  // namespace

Model import_model(const Context& context, View<double> weights, View<double> a_inverse, const Options& options) {
  const Communicator& comm = Access::comm(context);
  const Region region(comm, "quinkit::bandit::import");
  Input given(comm, std::move(weights), "the weights");
  Input inverses(comm, std::move(a_inverse), "a_inverse");
  given.require_values();
  given.require_finite(comm);
  inverses.require_finite(comm);
  const Index size = given.columns();
  Model model{given.total_rows(), size, options.intercept, options.minimize};
  const Array all = comm.size() > 1 ? Array::of(inverses.take_all<double>(comm)) : inverses.take();
  const std::span<const double> matrices = all.values<double>();
  if (std::ssize(matrices) != size * size && std::ssize(matrices) != model.actions * size * size)
    refuse("{0}: must have one matrix of {1} x {1}, or one for each action", inverses.name(), size);
  const Index count = std::ssize(matrices) / (size * size);
  model.grams.resize(count * triangle(size));
  model.weights = given.take_all<double>(comm);
  model.moments.resize(model.weights.size());
  comm.together([&] {
    for_each_block("quinkit::bandit::import", count, 1, [&](Range one, int) {
      const double* const matrix = &matrices[one.begin * size * size];
      const std::span<double> gram = std::span(model.grams).subspan(one.begin * triangle(size), triangle(size));
      check_symmetry(inverses.name(), matrix, one.begin, size);
      pack(matrix, size, gram.data());
      if (!invert(gram, size)) refuse("{}: matrix {} is not positive definite; mend it", inverses.name(), one.begin);
    });
    for_each_block("quinkit::bandit::moments", model.actions, divide_up(1 << 16, size * size), [&](Range some, int) {
      for (Index at = some.begin * size; at < some.end * size; ++at) {
        const double* const gram = &model.grams[at / size % count * triangle(size)];
        const Index i = at % size;
        for (Index j = 0; j < size; ++j) model.moments[at] += entry_of(gram, i, j) * model.weights[at - i + j];
      }
    });
  });
  return model;
}

}  // namespace quinkit::bandit
