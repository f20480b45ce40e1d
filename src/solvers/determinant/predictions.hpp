#pragma once

// A Gaussian process's predictions, a round of queries at a time. A query's row k borders the kernel matrix K = L·Lᵀ.
// Elimination leaves -kᵀK⁻¹y in the targets' column, and the squares of its row of L add up to kᵀK⁻¹k.

#include "core/input.hpp"
#include "core/steps.hpp"
#include "solvers/determinant/kernel_matrix.hpp"

namespace quinkit::determinant {

/// All members that take a communicator are collective.
class Predictions {
 public:
  /// Refuses queries that do not go with the points.
  Predictions(const Communicator& comm, View<double> queries, const KernelEntries& kernel);

  Index in_round() const { return in_round_; }
  Index rounds() const { return divide_up(queries_.total_rows(), in_round_); }
  Index rounds_done() const { return rounds_done_; }
  Index count() const { return queries_.total_rows(); }

  /// Those of the next round, with zeros for any that it lacks.
  std::vector<double> next_queries(const Communicator& comm) const;
  /// Ends a round, with a value of both kinds for each of its queries.
  void add_round(std::span<const double> remainders, std::span<const double> squares);

  void save(Arrays& state) const;
  void restore(const Communicator& comm, const SavedState& saved);
  void report(Result& result) const;

 private:
  Range my_next() const;

  Array queries_;
  Array mean_;
  Array deviation_;
  double variance_;
  double offset_;
  Index in_round_ = 0;
  Index rounds_done_ = 0;
};

}  // namespace quinkit::determinant
