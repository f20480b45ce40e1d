#include "solvers/bandit/regressions.hpp"

#include <numeric>

#include "core/interruption.hpp"
#include "core/threads.hpp"

namespace quinkit::bandit {
namespace {

// The loops run along rows and hold no sums, so that they vectorise without a change of order.

void add_multiple(double* __restrict into, double factor, const double* __restrict from, Index count) {
  for (Index at = 0; at < count; ++at) into[at] = std::fma(factor, from[at], into[at]);
}

double dot(const double* a, const double* b, Index count) {
  double sum = 0;
  for (Index at = 0; at < count; ++at) sum = std::fma(a[at], b[at], sum);
  return sum;
}

/// Zeros, valid until the thread's next call.
double* scratch(Index count) {
  thread_local std::vector<double> values;
  values.assign(count, 0);
  return values.data();
}

/// No true pivot is below the ridge, nor is one that rounding can resolve below a few ulps of its diagonal entry.
/// Returns false if one had to be raised to that.
bool inverse_cholesky(const double* gram, Index size, double ridge, double* factor) {
  std::copy_n(gram, triangle(size), factor);
  double* const column = scratch(size);
  bool is_clear = true;
  for (Index k = 0; k < size; ++k) {
    if (k % 16 == 15) throw_if_interrupted();
    const double least = std::max(ridge, 0x1p-50 * gram[triangle(k) + k]);
    is_clear = is_clear && factor[triangle(k) + k] > least;
    const double inverse = factor[triangle(k) + k] = 1 / std::sqrt(std::max(factor[triangle(k) + k], least));
    for (Index i = k + 1; i < size; ++i) column[i] = factor[triangle(i) + k] *= inverse;
    for (Index i = k + 1; i < size; ++i) add_multiple(factor + triangle(i) + k + 1, -column[i], column + k + 1, i - k);
  }
  for (Index i = 1; i < size; ++i) {
    if (i % 16 == 15) throw_if_interrupted();
    double* const row = factor + triangle(i);
    std::fill_n(column, i, 0.0);
    for (Index k = 0; k < i; ++k) add_multiple(column, row[k], factor + triangle(k), k + 1);
    for (Index j = 0; j < i; ++j) row[j] = -column[j] * row[i];
  }
  return is_clear;
}

}  // namespace

Regressions::Regressions(Index of_actions, Index of_features, double of_ridge, bool shares_gram)
    : Model{.actions = of_actions, .features = of_features, .ridge = of_ridge} {
  grams = factors = std::vector<double>(triangle(features));
  moments = weights = std::vector<double>(actions * features);
  for (Index i = 0; i < features; ++i) {
    grams[triangle(i) + i] = ridge;
    factors[triangle(i) + i] = 1 / std::sqrt(ridge);
  }
  if (!shares_gram) unshare();
}

void Regressions::unshare() {
  if (gram_count() == actions) return;
  for (std::vector<double>* triangles : {&grams, &factors}) {
    triangles->resize(actions * triangle(features));
    for (Index action = 1; action < actions; ++action)
      std::copy_n(triangles->data(), triangle(features), triangles->data() + action * triangle(features));
  }
}

void Regressions::forget(double kept) {
  for (double& value : moments) value *= kept;
  for (double& value : grams) value *= kept;
  for (Index number = 0; number < gram_count(); ++number) {
    for (Index i = 0; i < features; ++i) gram(number)[triangle(i) + i] += (1 - kept) * ridge;
  }
}

void Regressions::add_row(Index number, const double* x, bool updates_factor) {
  double* const sums = gram(number).data();
  for (Index i = 0; i < features; ++i) add_multiple(sums + triangle(i), x[i], x, i + 1);
  if (!updates_factor) return;
  // With p = Mx, the new factor is the inverse Cholesky factor of I + ppᵀ, times M.
  double* __restrict const earlier = scratch(features);
  double before = 1;
  for (Index i = 0; i < features; ++i) {
    double* __restrict const row = &factors[number * triangle(features) + triangle(i)];
    const double p = dot(row, x, i + 1);
    const double after = std::fma(p, p, before);
    const double shrink = std::sqrt(before / after);
    const double pull = p / before;
    for (Index j = 0; j <= i; ++j) {
      const double old = row[j];
      row[j] = shrink * std::fma(-pull, earlier[j], old);
      earlier[j] = std::fma(p, old, earlier[j]);
    }
    before = after;
  }
}

void Regressions::renew_factor(Index number) {
  inverse_cholesky(gram(number).data(), features, ridge, &factors[number * triangle(features)]);
}

void Regressions::renew_weights(Index action) {
  const double* const factor = &factors[gram_of(action) * triangle(features)];
  double* const into = &weights[action * features];
  std::fill_n(into, features, 0.0);
  for (Index i = 0; i < features; ++i)
    add_multiple(into, dot(factor + triangle(i), &moments[action * features], i + 1), factor + triangle(i), i + 1);
}

void Regressions::mark_all_stale(bool has_factors) {
  stale_factors.resize(has_factors ? 0 : gram_count());
  stale_weights.resize(actions);
  std::iota(stale_factors.begin(), stale_factors.end(), 0);
  std::iota(stale_weights.begin(), stale_weights.end(), 0);
}

void Regressions::renew_stale() {
  const auto for_each = [](const std::vector<Index>& numbers, Index work, auto renew) {
    const auto renew_some = [&](Range some, int) {
      for (Index at = some.begin; at < some.end; ++at) renew(numbers[at]);
    };
    const Index block = divide_up(1 << 16, work);
    if (std::ssize(numbers) <= block) return renew_some({0, std::ssize(numbers)}, 0);
    for_each_block("quinkit::bandit::renew", std::ssize(numbers), block, renew_some);
  };
  for_each(stale_factors, features * triangle(features), [&](Index number) { renew_factor(number); });
  for_each(stale_weights, 4 * triangle(features), [&](Index action) { renew_weights(action); });
}

double Regressions::renewal_operations() const {
  return static_cast<double>(triangle(features)) *
         static_cast<double>(features * std::ssize(stale_factors) + 4 * std::ssize(stale_weights));
}

bool invert(std::span<double> matrix, Index size) {
  std::vector<double> factor(matrix.size());
  if (!inverse_cholesky(matrix.data(), size, 0, factor.data())) return false;
  std::fill(matrix.begin(), matrix.end(), 0.0);
  for (Index k = 0; k < size; ++k) {
    if (k % 16 == 15) throw_if_interrupted();
    for (Index i = 0; i <= k; ++i)
      add_multiple(&matrix[triangle(i)], factor[triangle(k) + i], &factor[triangle(k)], i + 1);
  }
  return true;
}

}  // namespace quinkit::bandit
