#include "solvers/kmeans/points.hpp"

#include "solvers/kmeans/sparse/kernels.hpp"
#ifdef KOKKOS_ENABLE_CUDA
#include "solvers/kmeans/cuda/kernels.hpp"
#else
#include "solvers/kmeans/cpu/assigners.hpp"
#endif

namespace quinkit::kmeans {
namespace {

template <class T>
struct WeightedValue {
  Points<T> points;
  Vector<T> values;

  KOKKOS_FUNCTION double operator()(Index row, Index /*column*/) const { return points.weight(row) * values(row); }
};

/// Without labels, each row is paired with all `per_row` centres.
template <class T>
void dense_distances(LocalRows<T> rows, const T* centres, const Label* labels, Index per_row, T* distances) {
#ifdef KOKKOS_ENABLE_CUDA
  if (rows.columns > distance_lanes) return cuda::pair_distances(rows, centres, labels, per_row, distances);
#else
  if constexpr (is_host<Device>) return cpu::pair_distances(rows, centres, labels, per_row, distances);
#endif
  Kokkos::parallel_for(
      "quinkit::kmeans::pair_distances", Loop(0, rows.rows), KOKKOS_LAMBDA(Index row) {
        for (Index pair = 0; pair < per_row; ++pair) {
          const T* centre = centres + (labels != nullptr ? labels[row] : pair) * rows.columns;
          distances[row * per_row + pair] = squared_distance(rows.values + row * rows.columns, centre, rows.columns);
        }
      });
}

}  // namespace

template <class T>
Matrix<T> gather_rows(LocalRows<T> rows, const std::vector<Index>& chosen) {
  const Vector<Index> sources = upload(chosen);
  auto gathered = unset<Matrix<T>>("quinkit::kmeans::gathered", chosen.size(), rows.columns);
  Kokkos::parallel_for(
      "quinkit::kmeans::gather_rows", Loop(0, gathered.size()), KOKKOS_LAMBDA(Index at) {
        gathered.data()[at] = rows.values[sources(at / rows.columns) * rows.columns + at % rows.columns];
      });
  return gathered;
}

template <class T>
void pair_distances(const Points<T>& points, const Matrix<T>& centres, const Label* labels, T* distances) {
  if (points.is_sparse()) return sparse::pair_distances(points, centres, labels, distances);
  dense_distances(points.local(), centres.data(), labels, labels != nullptr ? 1 : rows_of(centres), distances);
}

template <class T>
double largest_weighted(const Communicator& comm, const Points<T>& points, const Vector<T>& values) {
  const WeightedValue<T> term{points, values};
  double largest = 0;
  Kokkos::parallel_reduce(
      "quinkit::kmeans::largest_weighted", Loop(0, points.rows()),
      KOKKOS_LAMBDA(Index row, double& mine) { mine = term(row, 0) > mine ? term(row, 0) : mine; },
      Kokkos::Max<double>(largest));
  return comm.largest(std::max(largest, 0.0));
}

template <class T>
double weighted_sum(const Communicator& comm, const Points<T>& points, const Vector<T>& values) {
  const double bound = largest_weighted(comm, points, values);
  const LocalShape shape{points.total_rows, points.rows(), 1};
  return column_sums<Device>(comm, shape, {bound}, WeightedValue<T>{points, values}).front().rounded();
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define QUINKIT_INSTANTIATE(T)                                                               \
  template Matrix<T> gather_rows(LocalRows<T>, const std::vector<Index>&);                   \
  template void pair_distances(const Points<T>&, const Matrix<T>&, const Label*, T*);        \
  template double largest_weighted(const Communicator&, const Points<T>&, const Vector<T>&); \
  template double weighted_sum(const Communicator&, const Points<T>&, const Vector<T>&);
// NOLINTEND(bugprone-macro-parentheses)
QUINKIT_INSTANTIATE(float)
QUINKIT_INSTANTIATE(double)
#undef QUINKIT_INSTANTIATE

}  // namespace quinkit::kmeans
