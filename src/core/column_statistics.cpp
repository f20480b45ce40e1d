#include "core/column_statistics.hpp"

#include <limits>

#include "core/column_sums.hpp"

namespace quinkit {
namespace {

template <class T>
LocalShape shape_of(LocalRows<T> matrix) {
  return {matrix.total_rows, matrix.rows, matrix.columns};
}

/// Widens a range to hold `value`. All three ends are kept as maxima, so that one reduction merges them.
template <class T>
KOKKOS_INLINE_FUNCTION void widen(T value, T& minus_low, T& high, T& minus_finest) {
  const T minus_magnitude = value == 0 ? minus_finest : -std::abs(value);
  minus_low = -value > minus_low ? -value : minus_low;
  high = value > high ? value : high;
  minus_finest = minus_magnitude > minus_finest ? minus_magnitude : minus_finest;
}

template <class T>
constexpr T nothing = -std::numeric_limits<T>::infinity();

template <class T>
struct WalkRanges {
  LocalRows<T> matrix;
  Matrix<T> ends;  // [3·columns, walkers of a column]

  KOKKOS_FUNCTION void operator()(Index walker) const {
    const Index column = walker % matrix.columns;
    const Index first = walker / matrix.columns;
    T found[3] = {nothing<T>, nothing<T>, nothing<T>};
    walk_column(
        first, columns_of(ends), matrix.rows, [&](Index row) { return matrix.values[row * matrix.columns + column]; },
        [&](T value) { widen(value, found[0], found[1], found[2]); });
    for (int end = 0; end < 3; ++end) ends(end * matrix.columns + column, first) = found[end];
  }
};

template <class T>
struct RowMaxima {
  Matrix<T> values;
  Vector<double> maxima;

  KOKKOS_FUNCTION void operator()(const Kokkos::TeamPolicy<Device>::member_type& team) const {
    const Index row = team.league_rank();
    T largest = nothing<T>;
    Kokkos::parallel_reduce(
        Kokkos::TeamThreadRange(team, columns_of(values)),
        [&](Index column, T& mine) { mine = values(row, column) > mine ? values(row, column) : mine; },
        Kokkos::Max<T>(largest));
    if (team.team_rank() == 0) maxima(row) = largest;
  }
};

template <class T>
std::vector<double> ends_on_device(LocalRows<T> matrix) {
  const Index walkers = column_walkers(shape_of(matrix));
  const auto ends = unset<Matrix<T>>("quinkit::range_ends", 3 * matrix.columns, walkers / matrix.columns);
  const auto maxima = unset<Vector<double>>("quinkit::range_maxima", rows_of(ends));
  Kokkos::parallel_for("quinkit::column_ranges", Loop(0, walkers), WalkRanges<T>{matrix, ends});
  Kokkos::parallel_for("quinkit::merge_ranges", Kokkos::TeamPolicy<Device>(ends.extent_int(0), Kokkos::AUTO),
                       RowMaxima<T>{ends, maxima});
  return download(maxima);
}

template <class T>
void widen_by_rows(LocalRows<T> matrix, Range rows, T* __restrict minus_low, T* __restrict high,
                   T* __restrict minus_finest) {
  for (Index row = rows.begin; row < rows.end; ++row) {
    const T* values = matrix.values + row * matrix.columns;
    for (Index column = 0; column < matrix.columns; ++column) {
      widen(values[column], minus_low[column], high[column], minus_finest[column]);
    }
  }
}

template <class T>
std::vector<double> ends_on_host(LocalRows<T> matrix) {
  const Index columns = matrix.columns;
  const Index pitch = 3 * columns + 32;  // keeps threads off each other's cache lines
  std::vector<T> found(thread_count() * pitch, nothing<T>);
  for_each_block("quinkit::column_ranges", matrix.rows, rows_per_block(shape_of(matrix)), [&](Range rows, int thread) {
    T* mine = &found[thread * pitch];
    widen_by_rows(matrix, rows, mine, mine + columns, mine + 2 * columns);
  });
  std::vector<double> ends(3 * columns, nothing<double>);
  for (Index first = 0; first < std::ssize(found); first += pitch) {
    for (Index end = 0; end < 3 * columns; ++end) ends[end] = std::max<double>(ends[end], found[first + end]);
  }
  return ends;
}

template <class T>
struct Value {
  LocalRows<T> matrix;

  KOKKOS_FUNCTION double operator()(Index row, Index column) const {
    const double value = matrix.values[row * matrix.columns + column];
    return std::isnan(value) ? 0.0 : value;
  }
};

template <class T>
struct SquaredDeviation {
  LocalRows<T> matrix;
  const double* centre;
  const T* weights;

  KOKKOS_FUNCTION double operator()(Index row, Index column) const {
    const double deviation = matrix.values[row * matrix.columns + column] - centre[column];
    const double weight = weights == nullptr ? 1.0 : weights[row];
    return std::isnan(deviation) ? 0.0 : weight * (deviation * deviation);
  }
};

template <class T>
struct ScaledSquare {
  LocalRows<T> matrix;
  const double* centre;
  const double* scales;

  double operator()(Index row, Index column) const {
    const double deviation = (matrix.values[row * matrix.columns + column] - centre[column]) * scales[column];
    return deviation * deviation;
  }
};

double reach_of(ColumnRange range, double centre) { return std::max(range.high - centre, centre - range.low); }

/// Of the terms that `term_of(block, first_row)` gives.
template <class T, class TermOf>
std::vector<DoubleDouble> sums_of(const Communicator& comm, const RowBlocks<T>& matrix,
                                  const std::vector<double>& bounds, const TermOf& term_of) {
  ColumnSums sums(matrix.total_rows, bounds);
  matrix.for_each([&](LocalRows<T> block, Index first) {
    if (block.on_device) return sums.add<Device>(block.rows, term_of(block, first));
    sums.add<Host>(block.rows, term_of(block, first));
  });
  return sums.totals(comm);
}

}  // namespace

template <class T>
std::vector<ColumnRange> column_ranges(const Communicator& comm, const RowBlocks<T>& matrix) {
  std::vector<double> ends(3 * matrix.columns, nothing<double>);
  matrix.for_each([&](LocalRows<T> block, Index) {
    const std::vector<double> own = block.on_device && !is_host<Device> ? ends_on_device(block) : ends_on_host(block);
    std::ranges::transform(ends, own, ends.begin(), [](double a, double b) { return std::max(a, b); });
  });
  comm.max(ends);
  std::vector<ColumnRange> ranges(matrix.columns);
  for (Index column = 0; column < matrix.columns; ++column) {
    const double high = ends[matrix.columns + column];
    if (high <= std::numeric_limits<T>::lowest() && ends[column] < 0) continue;
    ColumnRange& range = ranges[column];
    range = {0.0 - ends[column], high + 0.0};  // which zero came first must not show
    range.finest = std::min(-ends[2 * matrix.columns + column], range.magnitude());
  }
  return ranges;
}

template <class T>
std::vector<double> column_means(const Communicator& comm, const RowBlocks<T>& matrix,
                                 const std::vector<ColumnRange>& ranges, const std::vector<Index>& counts) {
  std::vector<double> bounds(matrix.columns);
  for (Index column = 0; column < matrix.columns; ++column) bounds[column] = ranges[column].magnitude();
  const std::vector<DoubleDouble> sums =
      sums_of(comm, matrix, bounds, [](LocalRows<T> block, Index) { return Value<T>{block}; });
  std::vector<double> means(matrix.columns);
  for (Index column = 0; column < matrix.columns; ++column) {
    const Index count = counts.empty() ? matrix.total_rows : counts[column];
    if (count > 0) means[column] = quotient(sums[column], {static_cast<double>(count)});
  }
  return means;
}

template <class T>
std::vector<double> column_scatter(const Communicator& comm, const RowBlocks<T>& matrix,
                                   const std::vector<ColumnRange>& ranges, const std::vector<double>& centre,
                                   const T* weights, double largest_weight) {
  std::vector<double> bounds(matrix.columns);
  for (Index column = 0; column < matrix.columns; ++column) {
    const double reach = reach_of(ranges[column], centre[column]);
    bounds[column] = largest_weight * (reach * reach);
  }
  Vector<double> uploaded;
  const auto term = [&](LocalRows<T> block, Index first) {
    if (block.on_device && uploaded.size() == 0) uploaded = upload(centre);
    return SquaredDeviation<T>{block, block.on_device ? uploaded.data() : centre.data(),
                               weights != nullptr ? weights + first : nullptr};
  };
  std::vector<double> scatter;
  for (const DoubleDouble& sum : sums_of(comm, matrix, bounds, term)) scatter.push_back(sum.rounded());
  return scatter;
}

template <class T>
std::vector<double> column_deviations(const Communicator& comm, const RowBlocks<T>& matrix,
                                      const std::vector<ColumnRange>& ranges, const std::vector<double>& means) {
  std::vector<double> scales(matrix.columns);
  for (Index column = 0; column < matrix.columns; ++column)
    scales[column] = scale_below_one(reach_of(ranges[column], means[column]));
  ColumnSums squares(matrix.total_rows, std::vector<double>(matrix.columns, 1));
  matrix.for_each([&](LocalRows<T> block, Index) {
    squares.add<Host>(block.rows, ScaledSquare<T>{block, means.data(), scales.data()});
  });
  const std::vector<DoubleDouble> sums = squares.totals(comm);
  std::vector<double> deviations(matrix.columns);
  for (Index column = 0; column < matrix.columns; ++column)
    deviations[column] = std::sqrt(sums[column].rounded() / static_cast<double>(matrix.total_rows)) / scales[column];
  return deviations;
}

#define QUINKIT_INSTANTIATE(T)                                                                                         \
  template std::vector<ColumnRange> column_ranges(const Communicator&, const RowBlocks<T>&);                           \
  template std::vector<double> column_means(const Communicator&, const RowBlocks<T>&, const std::vector<ColumnRange>&, \
                                            const std::vector<Index>&);                                                \
  template std::vector<double> column_deviations(const Communicator&, const RowBlocks<T>&,                             \
                                                 const std::vector<ColumnRange>&, const std::vector<double>&);         \
  template std::vector<double> column_scatter(const Communicator&, const RowBlocks<T>&,                                \
                                              const std::vector<ColumnRange>&, const std::vector<double>&, const T*,   \
                                              double);
QUINKIT_INSTANTIATE(float)
QUINKIT_INSTANTIATE(double)
#undef QUINKIT_INSTANTIATE

}  // namespace quinkit
