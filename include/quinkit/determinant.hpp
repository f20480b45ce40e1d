#pragma once

// Determinants of float, double or std::complex matrices. Those of a batch have the same bits on any ranks and
// threads, and that of one large matrix agrees to rounding. A step is one panel, or one block of a batch.
//
// All functions that take a context are collective. One matrix is eliminated in a copy unless it is given up, so its
// view need not outlast the call; a batch is borrowed until the solver is gone. They throw InputError for entries that
// are not finite or that overflow, for a matrix that Cholesky cannot take, and OptionError.

#include <array>
#include <complex>
#include <quinkit/solver.hpp>

namespace quinkit::determinant {

enum class Method { lu, cholesky };

struct Options {
  /// If not set, Cholesky for a kernel matrix and else LU.
  std::optional<Method> method;
  /// The columns of a panel, or the matrices of a step; chosen from the size if not set.
  std::optional<Index> block;
  /// The rows and columns of ranks that one matrix is spread over; as square as can be if not set.
  std::optional<std::array<Index, 2>> grid;

  void check() const;
};

/// The same on every rank, but for the predictions. A singular matrix has the sign 0.
struct Result {
  std::complex<double> sign;
  double logabsdet = 0;
  std::complex<double> det;
  /// The smallest of the pivots' magnitudes over the largest.
  double pivot_ratio = 0;
  /// None for a sparse matrix.
  std::vector<double> pivots;
  /// With targets y, yᵀK⁻¹y and their log-likelihood.
  std::optional<double> quadratic_form;
  std::optional<double> log_likelihood;
  /// For this rank's queries, the predicted mean and its standard deviation, which leaves out the noise.
  Values<double> mean;
  Values<double> deviation;
};

template <class T>
struct BatchResult {
  using Number = std::conditional_t<std::is_floating_point_v<T>, double, std::complex<double>>;

  // Of this rank's matrices.
  Values<Number> signs;
  Values<double> logabsdets;
  Values<Number> dets;
  Values<double> pivot_ratios;
  /// Over all ranks: how many are singular, and the range of the others' `logabsdets`.
  Index singular = 0;
  double lowest = 0;
  double highest = 0;
};

/// As scikit-learn defines them.
enum class Covariance { rbf, matern32, matern12, matern52, rational_quadratic, periodic, sum, product };

/// A part of a kernel that is a sum or a product. KernelMatrix describes the members.
struct KernelTerm {
  Covariance kernel = Covariance::rbf;
  std::vector<double> length_scale{1};
  double variance = 1;
  double alpha = 1;
  double period = 1;
  std::vector<KernelTerm> terms;
};

/// variance·k(r / length_scale) + noise·I between all points, as a Gaussian process has it.
struct KernelMatrix {
  View<double> points;
  Covariance kernel = Covariance::rbf;
  /// One, or unless it is periodic one for each column.
  std::vector<double> length_scale{1};
  double variance = 1;
  double noise = 0;
  OptionalView<double> targets;
  /// Eliminates in float, for which such a matrix is seldom well enough conditioned.
  bool single_precision = false;
  /// Of the rational quadratic.
  double alpha = 1;
  /// Of the periodic.
  double period = 1;
  /// Of a sum or a product, which has no length scale of its own.
  std::vector<KernelTerm> terms;
  /// Points at which to predict the targets; a rank may have any number of them.
  OptionalView<double> queries;
  /// Takes the targets' mean off, and adds it to the predictions.
  bool center = false;
};

/// A square matrix of double or std::complex<double>, of which each rank lists any entries. Repeated ones add up.
template <class T>
struct SparseMatrix {
  Index order = 0;
  /// From 0.
  View<Index> rows;
  View<Index> columns;
  View<T> values;
  /// The most bytes that a rank may take; by default its part of what is free.
  std::optional<Index> memory;
};

/// One square matrix, of which each rank gives some rows.
template <class T>
Solver<Result> start(const Context& context, View<T> rows, const Options& options = {});
Solver<Result> start(const Context& context, KernelMatrix matrix, const Options& options = {});

/// Whether the library was built with MUMPS, which factors sparse matrices.
bool takes_sparse();
/// It runs on the host, and needs MPI to have been started. Its one step cannot be stopped, and of the options only
/// `method` counts.
template <class T>
Solver<Result> start(const Context& context, SparseMatrix<T> matrix, const Options& options = {});

/// Each row of the view is one square matrix.
template <class T>
Solver<BatchResult<T>> start_batch(const Context& context, View<T> matrices, const Options& options = {});

template <class T>
Result of_matrix(const Context& context, View<T> rows, const Options& options = {}) {
  return start(context, std::move(rows), options).finish();
}

template <class T>
BatchResult<T> of_batch(const Context& context, View<T> matrices, const Options& options = {}) {
  return start_batch(context, std::move(matrices), options).finish();
}

}  // namespace quinkit::determinant
