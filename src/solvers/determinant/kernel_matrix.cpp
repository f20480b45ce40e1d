#include "solvers/determinant/kernel_matrix.hpp"

#include <numeric>

#include "core/threads.hpp"
#include "core/transfer.hpp"
#include "solvers/determinant/options.hpp"

namespace quinkit::determinant {
namespace {

struct ScalarMath {
  using Value = double;

  static KOKKOS_FUNCTION double of(double number) { return number; }
  static KOKKOS_FUNCTION double load(const double* values) { return *values; }
  static KOKKOS_FUNCTION double add_square(double sum, double x) { return std::fma(x, x, sum); }
  static KOKKOS_FUNCTION double min(double a, double b) { return a < b ? a : b; }
  static KOKKOS_FUNCTION double zero_below(double x, double least) { return x < least ? 0 : x; }
  static KOKKOS_FUNCTION double round(double x) { return std::rint(x); }
  static KOKKOS_FUNCTION double sqrt(double x) { return std::sqrt(x); }
  static KOKKOS_FUNCTION double exp(double x) { return std::exp(x); }
  static KOKKOS_FUNCTION double log1p(double x) { return std::log1p(x); }
  static KOKKOS_FUNCTION double sin(double x) { return std::sin(x); }
};

/// Some of this rank's rows of tiles.
template <class T>
struct Band {
  KernelFormula formula;
  const double* row_points;
  PointColumns column_points;
  T* tiles;
  Index pitch;
  Range rows;
  Index width;

  KOKKOS_FUNCTION void operator()(Index at) const {
    const Index row = rows.begin + at / width;
    tiles[row * pitch + at % width] =
        static_cast<T>(kernel_value<ScalarMath>(formula, row_points + row * formula.axes, column_points, at % width));
  }

  void build() const {
    if constexpr (is_host<Device>) {
      for_each_block("quinkit::determinant::build_kernel", rows.size(), divide_up(1 << 13, width + 1),
                     [this](Range some, int) { build_on_host(some); });
    } else {
      Kokkos::parallel_for("quinkit::determinant::build_kernel", Loop(0, rows.size() * width), *this);
    }
  }

  void build_on_host(Range some) const {
    std::vector<double> values(round_up(width, 16));
    for (Index row = rows.begin + some.begin; row < rows.begin + some.end; ++row) {
      cpu::kernel_row(formula, row_points + row * formula.axes, column_points, width, values.data());
      std::transform(values.begin(), values.begin() + width, tiles + row * pitch,
                     [](double value) { return static_cast<T>(value); });
    }
  }
};

/// Adds the noise, and puts the targets in their row, with zeros in their column from there down.
template <class T>
void finish_tiles(const KernelEntries& kernel, const Tiling& tiling, T* tiles) {
  const Index points = std::ssize(kernel.points) / kernel.axes;
  const Vector<double> targets = upload(kernel.targets);
  const double noise = kernel.noise;
  const Axis rows = tiling.rows;
  const Axis columns = tiling.columns;
  const Index pitch = tiling.pitch();
  const bool has_target_row = tiling.size > points && rows.holds(points);
  const bool has_target_column = tiling.size > points && columns.holds(points);
  Kokkos::parallel_for(
      "quinkit::determinant::finish_kernel", Loop(0, tiling.height), KOKKOS_LAMBDA(Index at) {
        const bool has_row = rows.holds(at);
        const bool has_column = at < points && columns.holds(at);
        if (has_row && has_column) tiles[rows.before(at) * pitch + columns.before(at)] += static_cast<T>(noise);
        if (has_target_row && has_column)
          tiles[rows.before(points) * pitch + columns.before(at)] = static_cast<T>(targets(at));
        if (has_target_column && has_row && at >= points) tiles[rows.before(at) * pitch + columns.before(points)] = 0;
      });
  Kokkos::fence();
}

}  // namespace

KernelEntries gather_kernel(const Communicator& comm, Input& points, KernelMatrix& matrix) {
  noise_range.check(matrix.noise);
  points.require_values();
  KernelEntries entries{expand_kernel(matrix, points.columns()), matrix.noise, points.columns()};
  if (matrix.targets) {
    Input targets(comm, std::move(*matrix.targets), "the targets");
    targets.require_beside(points, 1);
    targets.require_finite(comm);
    std::vector<double>& all = entries.targets = targets.take_all<double>(comm);
    if (matrix.center) entries.offset = std::accumulate(all.begin(), all.end(), 0.0) / static_cast<double>(all.size());
    for (double& target : all) target -= entries.offset;
  }
  points.require_finite(comm);
  entries.points = points.take_all<double>(comm);
  return entries;
}

template <class T>
void build_tiles(const KernelEntries& kernel, const std::vector<double>& queries, const Tiling& tiling, bool lower_only,
                 T* tiles) {
  const Index axes = kernel.axes;
  // The targets' row and column get the values of any point at first.
  const auto point_at = [&](Index number) {
    return number >= tiling.size ? &queries[(number - tiling.size) * axes]
                                 : &kernel.points[number * axes % std::ssize(kernel.points)];
  };
  std::vector<double> of_rows(tiling.my_rows() * axes);
  for (Index row = 0; row < tiling.my_rows(); ++row)
    std::copy_n(point_at(tiling.rows.global(row)), axes, &of_rows[row * axes]);
  const Index padded = round_up(tiling.my_columns(), 16);
  std::vector<double> of_columns(axes * padded);
  for (Index column = 0; column < tiling.my_columns(); ++column) {
    const double* const point = point_at(tiling.columns.global(column));
    for (Index axis = 0; axis < axes; ++axis) of_columns[axis * padded + column] = point[axis];
  }
  const Vector<double> row_points = upload(of_rows);
  const Vector<double> column_points = upload(of_columns);
  const Vector<KernelFactor> factors = upload(kernel.terms.factors);
  const Vector<double> rates = upload(kernel.terms.rates);
  const KernelFormula formula{factors.data(), rows_of(factors), rates.data(), axes, 1e-66 * kernel.terms.variance()};
  for (Range rows; rows.end < tiling.my_rows();) {
    const Index end = tiling.span_from(tiling.rows.global(rows.end)).end;
    const Index width = lower_only ? tiling.columns.before(end) : tiling.my_columns();
    rows = {rows.end,
            width == tiling.my_columns() ? tiling.my_rows() : std::min(rows.end + tiling.block(), tiling.my_rows())};
    Band<T>{formula, row_points.data(), {column_points.data(), padded}, tiles, tiling.pitch(), rows, width}.build();
  }
  finish_tiles(kernel, tiling, tiles);
}

template void build_tiles(const KernelEntries&, const std::vector<double>&, const Tiling&, bool, float*);
template void build_tiles(const KernelEntries&, const std::vector<double>&, const Tiling&, bool, double*);

}  // namespace quinkit::determinant
