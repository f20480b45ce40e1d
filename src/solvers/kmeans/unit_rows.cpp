#include "solvers/kmeans/unit_rows.hpp"

#include "core/read_ahead.hpp"
#include "core/threads.hpp"

namespace quinkit::kmeans {

template <class T>
Index measure_lengths(const Matrix<T>& rows, Length* lengths) {
  Index first_zero = 0;
  Kokkos::parallel_reduce(
      "quinkit::kmeans::measure_lengths", Loop(0, rows_of(rows)),
      KOKKOS_LAMBDA(Index row, Index & first) {
        lengths[row] = length_of(&rows(row, 0), columns_of(rows));
        first = lengths[row].length == 0 && row < first ? row : first;
      },
      Kokkos::Min<Index>(first_zero));
  return std::min(first_zero, rows_of(rows));
}

template <class T>
void divide_by_lengths(const Matrix<T>& rows, const Length* lengths, const std::vector<Range>& runs) {
  const Index columns = columns_of(rows);
  if (!is_host<Device>) {
    return Kokkos::parallel_for(
        "quinkit::kmeans::unit_rows", Loop(0, rows.size()),
        KOKKOS_LAMBDA(Index at) { rows.data()[at] = lengths[at / columns].divide(rows.data()[at]); });
  }
  const std::vector<Range> pieces = cut_runs(runs, divide_up(1 << 13, columns));
  for_each_block("quinkit::kmeans::unit_rows", std::ssize(pieces), 8, [&](Range some, int) {
    for (const Range piece : std::span(pieces).subspan(some.begin, some.size())) {
      for (Index row = piece.begin; row < piece.end; ++row) {
        const Length length = lengths[row];
        for (T& value : std::span(rows.data() + row * columns, columns)) value = length.divide(value);
      }
    }
  });
}

template <class T>
Index make_rows_unit(const Matrix<T>& rows) {
  const auto lengths = unset<Vector<Length>>("quinkit::kmeans::lengths", rows_of(rows));
  const Index first_zero = measure_lengths(rows, lengths.data());
  divide_by_lengths(rows, lengths.data(), std::vector<Range>(1, Range{0, rows_of(rows)}));
  return first_zero;
}

#define QUINKIT_INSTANTIATE(T)                                                                 \
  template Index measure_lengths(const Matrix<T>&, Length*);                                   \
  template void divide_by_lengths(const Matrix<T>&, const Length*, const std::vector<Range>&); \
  template Index make_rows_unit(const Matrix<T>&);
QUINKIT_INSTANTIATE(float)
QUINKIT_INSTANTIATE(double)
#undef QUINKIT_INSTANTIATE

}  // namespace quinkit::kmeans
