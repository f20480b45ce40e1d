#pragma once

// Ridge regressions, one for each action, in float64. Every rank holds them all.

#include <span>
#include <vector>

#include "solvers/bandit/scoring.hpp"

namespace quinkit::bandit {

struct Regressions : Model {
  Regressions() = default;
  explicit Regressions(Model model) : Model(std::move(model)) {}
  /// Has seen nothing. With `shares_gram`, all actions have one A.
  Regressions(Index of_actions, Index of_features, double of_ridge, bool shares_gram);

  Index gram_count() const { return std::ssize(grams) / triangle(features); }
  Index gram_of(Index action) const { return gram_count() == 1 ? 0 : action; }
  std::span<double> gram(Index number) {
    return {&grams[number * triangle(features)], static_cast<std::size_t>(triangle(features))};
  }

  /// Gives each action its own copy of a shared A.
  void unshare();
  /// Weakens all that was seen, and leaves the ridge. All factors must then be renewed.
  void forget(double kept);
  /// Adds xxᵀ to an A. If it also updates the factor, that is by rotations, which keep A⁻¹ positive definite.
  void add_row(Index number, const double* x, bool updates_factor);
  /// From A, by Cholesky's method.
  void renew_factor(Index number);
  /// From b and the factor.
  void renew_weights(Index action);
  /// With `has_factors`, only the weights.
  void mark_all_stale(bool has_factors = false);
  /// What is stale stays marked so, since an interruption may come on another rank. Renewing twice changes nothing.
  void renew_stale();
  double renewal_operations() const;

  /// The factors and the actions' weights that do not yet follow from A and b.
  std::vector<Index> stale_factors;
  std::vector<Index> stale_weights;
};

/// Replaces a symmetric matrix by its inverse. Returns false if it is not positive definite.
bool invert(std::span<double> matrix, Index size);

}  // namespace quinkit::bandit
