#include "solvers/evolve/linear_algebra.hpp"

// Eigen's blocks would otherwise follow the threads and the caches, and its rounding with them.
#define EIGEN_DONT_PARALLELIZE
#define EIGEN_NO_CPUID
#include <Eigen/Cholesky>
#include <Eigen/QR>

#include "core/threads.hpp"

namespace quinkit::evolve {
namespace {

// Sums are taken in Eigen's own aligned matrices, since their order could depend on a view's address.
using Matrix = Eigen::MatrixXd;
using Rows = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Matrix matrix_of(const std::vector<double>& values, Index columns) {
  return Eigen::Map<const Rows>(values.data(), std::ssize(values) / columns, columns);
}

std::vector<double> values_of(const Matrix& matrix) {
  std::vector<double> values(matrix.size());
  Eigen::Map<Rows>(values.data(), matrix.rows(), matrix.cols()) = matrix;
  return values;
}

}  // namespace

void multiply_on_host(const Product& product) {
  // Eigen sees each matrix as its transpose.
  const Matrix b = Eigen::Map<const Matrix>(product.b, product.columns, product.depth);
  const Index block = std::max<Index>(32, (Index{1} << 21) / (product.depth * product.columns));
  for_each_block("quinkit::evolve::multiply", product.rows, block, [&](Range some, int /*thread*/) {
    const Matrix a =
        product.is_transposed
            ? Matrix(Eigen::Map<const Rows>(product.a, product.depth, product.rows).middleCols(some.begin, some.size()))
            : Matrix(Eigen::Map<const Matrix>(product.a + some.begin * product.depth, product.depth, some.size()));
    const Matrix c = b * a;
    std::copy_n(c.data(), c.size(), product.c + some.begin * product.columns);
  });
}

bool cholesky(const std::vector<double>& matrix, Index order, std::vector<double>& upper) {
  const Eigen::LLT<Matrix> factored(matrix_of(matrix, order));
  const Matrix lower = factored.matrixL();
  upper.assign(lower.data(), lower.data() + lower.size());
  return factored.info() == Eigen::Success && lower.diagonal().allFinite();
}

std::vector<double> triangular_factor(const std::vector<double>& matrix, Index columns) {
  const Eigen::HouseholderQR<Matrix> factored(matrix_of(matrix, columns));
  std::vector<double> upper(columns * columns);
  for (Index row = 0; row < std::min<Index>(columns, factored.rows()); ++row) {
    for (Index column = row; column < columns; ++column)
      upper[row * columns + column] = factored.matrixQR()(row, column);
  }
  return upper;
}

std::vector<double> least_squares_solution(const std::vector<double>& factor, Index columns) {
  const Matrix both = matrix_of(factor, columns);
  const Matrix upper = both.topLeftCorner(columns - 1, columns - 1);
  Matrix solution = both.topRightCorner(columns - 1, 1);
  upper.triangularView<Eigen::Upper>().solveInPlace(solution);
  return values_of(solution);
}

std::vector<double> inverse_row_lengths(const std::vector<double>& upper, Index order) {
  const Matrix matrix = matrix_of(upper, order);
  Matrix inverse = Matrix::Identity(order, order);
  matrix.triangularView<Eigen::Upper>().solveInPlace(inverse);
  return values_of(inverse.rowwise().norm());
}

}  // namespace quinkit::evolve
