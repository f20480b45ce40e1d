#include "solvers/evolve/least_squares.hpp"

#include <numbers>

#include "core/threads.hpp"
#include "solvers/evolve/cpu/machine.hpp"
#include "solvers/evolve/linear_algebra.hpp"

namespace quinkit::evolve {
namespace {

using cpu::batch;

double digamma(double x) {
  const double step = 1e-5 * std::abs(x);
  int sign = 0;
  return (lgamma_r(x + step, &sign) - lgamma_r(x - step, &sign)) / (2 * step);
}

/// Replaces a batch of an operation's operands by the derivatives of its result by them.
void differentiate(Operation operation, double* left, double* right, const double* result) {
#define QUINKIT_SLOPES(name, by_left, by_right)     \
  case Operation::name:                             \
    for (Index at = 0; at < batch; ++at) {          \
      [[maybe_unused]] const double a = left[at];   \
      [[maybe_unused]] const double b = right[at];  \
      [[maybe_unused]] const double r = result[at]; \
      left[at] = (by_left);                         \
      right[at] = (by_right);                       \
    }                                               \
    return;
  using namespace std::numbers;
  // NOLINTBEGIN(bugprone-branch-clone): it is a table
  switch (operation) {
    QUINKIT_SLOPES(add, 1, 1)
    QUINKIT_SLOPES(subtract, 1, -1)
    QUINKIT_SLOPES(multiply, b, a)
    QUINKIT_SLOPES(divide, 1 / b, -r / b)
    QUINKIT_SLOPES(negate, -1, 0)
    QUINKIT_SLOPES(pow, b * std::pow(a, b - 1), r * std::log(a))
    QUINKIT_SLOPES(atan2, b / (a * a + b * b), -a / (a * a + b * b))
    QUINKIT_SLOPES(hypot, a / r, b / r)
    QUINKIT_SLOPES(fmod, 1, -std::trunc(a / b))
    QUINKIT_SLOPES(fmin, r == a ? 1 : 0, r == a ? 0 : 1)
    QUINKIT_SLOPES(fmax, r == a ? 1 : 0, r == a ? 0 : 1)
    QUINKIT_SLOPES(sin, std::cos(a), 0)
    QUINKIT_SLOPES(cos, -std::sin(a), 0)
    QUINKIT_SLOPES(tan, 1 + r * r, 0)
    QUINKIT_SLOPES(asin, 1 / std::sqrt(1 - a * a), 0)
    QUINKIT_SLOPES(acos, -1 / std::sqrt(1 - a * a), 0)
    QUINKIT_SLOPES(atan, 1 / (1 + a * a), 0)
    QUINKIT_SLOPES(sinh, std::cosh(a), 0)
    QUINKIT_SLOPES(cosh, std::sinh(a), 0)
    QUINKIT_SLOPES(tanh, 1 - r * r, 0)
    QUINKIT_SLOPES(asinh, 1 / std::sqrt(a * a + 1), 0)
    QUINKIT_SLOPES(acosh, 1 / std::sqrt(a * a - 1), 0)
    QUINKIT_SLOPES(atanh, 1 / (1 - a * a), 0)
    QUINKIT_SLOPES(exp, r, 0)
    QUINKIT_SLOPES(exp2, r * ln2, 0)
    QUINKIT_SLOPES(expm1, r + 1, 0)
    QUINKIT_SLOPES(log, 1 / a, 0)
    QUINKIT_SLOPES(log2, log2e / a, 0)
    QUINKIT_SLOPES(log10, log10e / a, 0)
    QUINKIT_SLOPES(log1p, 1 / (1 + a), 0)
    QUINKIT_SLOPES(cbrt, 1 / (3 * r * r), 0)
    QUINKIT_SLOPES(erf, 2 * inv_sqrtpi * std::exp(-a * a), 0)
    QUINKIT_SLOPES(erfc, -2 * inv_sqrtpi * std::exp(-a * a), 0)
    QUINKIT_SLOPES(sqrt, 0.5 / r, 0)
    QUINKIT_SLOPES(tgamma, r * digamma(a), 0)
    QUINKIT_SLOPES(lgamma, digamma(a), 0)
    QUINKIT_SLOPES(fabs, a < 0 ? -1 : 1, 0)
    QUINKIT_SLOPES(floor, 0, 0)
    QUINKIT_SLOPES(ceil, 0, 0)
    QUINKIT_SLOPES(round, 0, 0)
    QUINKIT_SLOPES(trunc, 0, 0)
  }
  // NOLINTEND(bugprone-branch-clone)
#undef QUINKIT_SLOPES
}

/// Runs a program forwards and then backwards, which gives its derivatives by all variables at once.
class Differentiator {
 public:
  explicit Differentiator(const Program& program)
      : program_(program),
        machine_(program),
        slopes_(Array::whole(element_of<double>, {std::ssize(program.instructions) + 1, 2 * batch})),
        derivatives_(program.slots() * batch) {}

  double* variable(Index number) const { return machine_.variable(number); }
  const double* derivative(Index number) const { return &derivatives_[(Program::most_temporaries + number) * batch]; }

  const double* run() {
    auto* slopes = slopes_.data<double>();
    for (const Instruction& step : program_.instructions) {
      std::copy_n(machine_.slot(step.left), batch, slopes);
      std::copy_n(machine_.slot(step.right), batch, slopes + batch);
      machine_.run(step, batch);
      differentiate(step.operation, slopes, slopes + batch, machine_.slot(step.result));
      slopes += 2 * batch;
    }
    std::fill(derivatives_.begin() + Program::most_temporaries * batch, derivatives_.end(), 0);
    std::fill_n(&derivatives_[program_.result * batch], batch, 1);
    for (Index number = std::ssize(program_.instructions); number-- > 0;) {
      const Instruction& step = program_.instructions[number];
      slopes -= 2 * batch;
      double outer[batch];
      std::copy_n(&derivatives_[step.result * batch], batch, outer);
      std::fill_n(&derivatives_[step.result * batch], batch, 0);
      pass_on(outer, slopes, step.left);
      pass_on(outer, slopes + batch, step.right);
    }
    return machine_.slot(program_.result);
  }

 private:
  /// Zero times infinity counts as 0, as it must for x^p where x is 0.
  void pass_on(const double* outer, const double* slopes, Index slot) {
    double* const sums = &derivatives_[slot * batch];
    for (Index at = 0; at < batch; ++at) sums[at] += std::isnan(outer[at] * slopes[at]) ? 0 : outer[at] * slopes[at];
  }

  const Program& program_;
  cpu::Machine machine_;
  Array slopes_;
  std::vector<double> derivatives_;
};

/// Some rows of [J r].
std::vector<double> jacobian_of(const Fit& fit, Range rows, const std::vector<double>& parameters,
                                const std::vector<int>& chosen) {
  const Index genes = std::ssize(parameters);
  Differentiator model(fit.model);
  for (Index gene = 0; gene < genes; ++gene) std::fill_n(model.variable(gene), batch, parameters[gene]);
  const double* const targets = &fit.columns[fit.columns.size() - fit.rows];
  std::vector<double> jacobian;
  jacobian.reserve(rows.size() * (chosen.size() + 1));
  for (Index first = rows.begin; first < rows.end; first += batch) {
    const Index size = std::min(batch, rows.end - first);
    for (Index number = genes; number < fit.model.variables; ++number) {
      double* const end = std::copy_n(&fit.columns[(number - genes) * fit.rows + first], size, model.variable(number));
      std::fill_n(end, batch - size, end[-1]);
    }
    const double* const values = model.run();
    for (Index at = 0; at < size; ++at) {
      for (const int gene : chosen)
        jacobian.push_back(std::isinf(model.derivative(gene)[at]) ? 0 : model.derivative(gene)[at]);
      jacobian.push_back(values[at] - targets[first + at]);
    }
  }
  return jacobian;
}

}  // namespace

std::vector<double> LeastSquares::linearise(const std::vector<double>& parameters,
                                            const std::vector<int>& chosen) const {
  const Index columns = std::ssize(chosen) + 1;
  const Index block = std::max<Index>(4096, 64 * columns);
  const auto factor_of = [&](Index number) {
    const Range rows{number * block, std::min(fit_.rows, (number + 1) * block)};
    return triangular_factor(jacobian_of(fit_, rows, parameters, chosen), columns);
  };
  if (fit_.rows <= block) return factor_of(0);
  const Range mine = comm_.my_share(divide_up(fit_.rows, block));
  std::vector<double> factors(mine.size() * columns * columns);
  for_each_block("quinkit::evolve::linearise", mine.size(), 1, [&](Range one, int /*thread*/) {
    std::ranges::copy(factor_of(mine.begin + one.begin), &factors[one.begin * columns * columns]);
  });
  return triangular_factor(comm_.gather_all(factors), columns);
}

std::vector<double> LeastSquares::standard_errors(const std::vector<double>& parameters, const Domain& domain) const {
  std::vector<double> errors(parameters.size());
  for (const int gene : domain.free) errors[gene] = NAN;
  const Index count = std::ssize(domain.reals);
  if (count == 0) return errors;
  const std::vector<double> factor = linearise(parameters, domain.reals);
  std::vector<double> lengths(count + 1);
  for (Index at = 0; at < std::ssize(factor); ++at)
    lengths[at % (count + 1)] = std::hypot(lengths[at % (count + 1)], factor[at]);

  // A slight damping leaves determined parameters as they are, and shows the others by their enormous errors.
  constexpr double damping = 1e-13;
  std::vector<double> scaled(2 * count * count);
  for (Index k = 0; k < count; ++k) {
    for (Index row = 0; row <= k && lengths[k] > 0; ++row)
      scaled[row * count + k] = factor[row * (count + 1) + k] / lengths[k];
    scaled[(count + k) * count + k] = damping;
  }
  const std::vector<double> inflations = inverse_row_lengths(triangular_factor(scaled, count), count);
  const Index freedom = fit_.rows - std::ssize(domain.free);
  for (Index k = 0; k < count; ++k) {
    const bool is_determined = freedom > 0 && inflations[k] * damping < 1e-2;
    errors[domain.reals[k]] =
        is_determined ? lengths[count] / std::sqrt(freedom) * inflations[k] / lengths[k] : HUGE_VAL;
  }
  return errors;
}

}  // namespace quinkit::evolve
