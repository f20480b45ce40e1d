#include "solvers/determinant/options.hpp"
#include "tasks/determinant/task.hpp"

namespace quinkit::determinant {
namespace {

using Type = Key::Type;

Key as_list(Key key) {
  key.list = true;
  return key;
}

Key targets_key() {
  return source_key("targets", "One value for each row of a kernel's data; adds quadratic_form and log_likelihood");
}

/// The words are in the order of the solver's Covariance.
Key covariance_key(std::string help, const Keys& composites) {
  return {.name = "kernel",
          .type = Type::map,
          .help = std::move(help),
          .choices = {"rbf", "matern32", "matern12", "matern52", "rational_quadratic", "periodic"},
          .children = &composites};
}

Keys number_keys() {
  const std::optional<double> none;
  return {as_list(option_key(length_scale_range, none, "One, or unless periodic one for each column (1 if not set)")),
          option_key(variance_range, none,
                     "The kernel's value at distance 0, or a sum's or product's factor (1 if not set)"),
          option_key(alpha_range, none, "For rational_quadratic; the lower, the more scales it mixes (1 if not set)"),
          option_key(period_range, none, "For periodic, the distance after which it repeats (1 if not set)")};
}

/// Terms and their sums and products hold each other.
struct KernelKeys {
  KernelKeys() {
    for (const char* name : {"sum", "product"}) {
      composites.push_back({.name = name,
                            .type = Type::map,
                            .help = fmt::format("The terms of a {}. A TERM is a map of kernel, length_scale, variance, "
                                                "alpha and period, as in matrix",
                                                name),
                            .list = true,
                            .children = &term,
                            .shorthand = "kernel",
                            .type_name = "TERM"});
    }
    term = number_keys();
    term.insert(term.begin(), covariance_key("Its shape, or a sum or a product of further terms", composites));
    term.front().required = true;
  }

  Keys composites;
  Keys term;
};

const KernelKeys& kernel_keys() {
  static const KernelKeys keys;
  return keys;
}

/// A source's keys, and beside them those of a kernel.
const Keys& matrix_keys() {
  static const Keys keys = [] {
    Keys all = source_keys();
    all.push_back(
        covariance_key("In place of a path: builds variance·k(r / length_scale) + noise·I between the rows of data",
                       kernel_keys().composites));
    all.push_back(source_key("data", "A kernel's points"));
    std::ranges::copy(number_keys(), std::back_inserter(all));
    all.push_back(option_key(noise_range, std::optional<double>(), "Added to the diagonal (0 if not set)"));
    all.push_back(targets_key());
    return all;
  }();
  return keys;
}

Keys keys() {
  Key matrix = source_key("matrix", "One matrix [n, n], a batch [m, n, n], or a kernel", true);
  matrix.children = &matrix_keys();
  Key targets = targets_key();
  targets.help = "The same as matrix.targets";
  Key queries = source_key("queries", "Points at which to predict the targets, read as the kernel's data is");
  queries.inherits_defaults = true;
  return {
      task_key(),
      matrix,
      targets,
      queries,
      truth_key("center", false, "Takes the targets' mean off, and adds it to the predictions"),
      choice_key("storage", {"auto", "dense", "sparse"},
                 "sparse is far quicker for a matrix that is mostly zeros, but gives no pivots; auto takes it for a "
                 "sparse npz or HDF5 matrix, and for an mtx file that would not fit dense"),
      {.name = "method",
       .type = Type::choice,
       .help = "cholesky takes half the work, for a positive definite matrix; if not set, it is used for kernels and "
               "lu for the rest",
       .choices = {"lu", "cholesky"}},
      option_key(block_range, Options().block,
                 "The columns of a panel, or for a batch the matrices of a step; chosen from the size if not set"),
      as_list(option_key(
          grid_range, std::optional<Index>(),
          "[P, Q], the rows and columns of ranks; as square as can be if not set, or if P·Q is not the number of ranks",
          Key::Change::harmless)),
  };
}

}  // namespace

const TaskKind& kind() {
  static const TaskKind task{
      .name = "determinant",
      .help = "Finds the determinant of one large matrix or of each in a batch, and predicts by a Gaussian process",
      .step = "block",
      .keys = keys(),
      .results =
          {{"sign", "-1, 0 or 1, or a complex number of length 1; like the next three, [m] for a batch"},
           {"logabsdet", "The natural logarithm of the determinant's magnitude; -inf if a pivot is 0"},
           {"det", "The determinant itself, which may be 0 or infinite where logabsdet is finite"},
           {"pivot_ratio", "The smallest pivot over the largest, in magnitude"},
           {"pivots",
            "For one dense matrix, [n], their magnitudes in the order of elimination, as far as the first that is 0"},
           {"quadratic_form", "With targets y, yᵀK⁻¹y"},
           {"log_likelihood", "With targets, their log-likelihood under the Gaussian process"},
           {"mean", "With queries, [q], the prediction, in the targets' own units"},
           {"std", "With queries, [q], its standard deviation, without the noise"}},
      .outline = outline,
      .load = load,
      .illustrate = illustrate,
      .draws = false,
      .revision = 3};
  return task;
}

}  // namespace quinkit::determinant
