#pragma once

#include "core/fixed_point.hpp"
#include "solvers/kmeans/points.hpp"

namespace quinkit::kmeans {

/// Kernels are unrolled for up to this many limbs, which is all that data needs unless it has outliers. The count 0
/// stands for any number.
inline constexpr int unrolled_limbs = 4;

/// How one cluster's sums lie in a table of integers: each limb of all its columns in turn, and last its row count.
/// With weights the columns hold weight times value, and one more holds the weight.
struct SumFormat {
  FixedPoint fixed;
  Vector<double> scales;
  int limbs = 1;

  KOKKOS_FUNCTION Index columns() const { return rows_of(scales); }
  KOKKOS_FUNCTION Index count_slot() const { return limbs * columns(); }
  KOKKOS_FUNCTION Index pitch() const { return count_slot() + 1; }
  KOKKOS_FUNCTION DoubleDouble total(const Index* cluster, Index column) const {
    return fixed.total(cluster + column, limbs, columns(), scales(column));
  }
  KOKKOS_FUNCTION DoubleDouble weight(const Index* cluster, bool weighted) const {
    return weighted ? total(cluster, columns() - 1) : DoubleDouble{static_cast<double>(cluster[count_slot()])};
  }
};

/// Each cluster's sum of rows, in fixed point. Being exact, it is kept up by moving only the rows whose label changed.
template <class T>
class ClusterSums {
 public:
  ClusterSums(const Points<T>& points, Index clusters, const std::vector<ColumnRange>& ranges,
              ColumnRange weight_range);

  /// Moves a block's rows to the clusters that `labels`, which are of all the rank's rows, name.
  void follow(const Points<T>& block, const Vector<Label>& labels);
  /// Brings `totals` in line with that. Collective.
  void add_up(const Communicator& comm);
  /// Moves rows, the same on every rank, between clusters in `totals` alone, so until the next `add_up`.
  void move_in_totals(const Points<T>& rows, const Vector<Label>& from, const Vector<Label>& to);

  const SumFormat& format() const { return format_; }
  /// Over all ranks, from `add_up` until the next `follow`; cluster c starts at c·format().pitch().
  const Vector<Index>& totals() const { return totals_; }

 private:
  /// Gives `totals_` the sum of the copies, in memory of its own.
  void fold();

  SumFormat format_;
  /// The cluster that each row is counted in, or -1.
  Vector<Label> counted_;
  /// This rank's sums, in several copies so that threads seldom meet.
  Matrix<Index> partial_;
  /// A lone rank's only copy serves as this too, for as long as it can.
  Vector<Index> totals_;
};

}  // namespace quinkit::kmeans
