#include "core/kokkos.hpp"
#include "solvers/determinant/batch.hpp"
#include "solvers/determinant/block.hpp"

namespace quinkit::determinant {
namespace {

using Teams = Kokkos::TeamPolicy<Device, Kokkos::LaunchBounds<512, 1>>;

/// A GPU's threads take `lanes` neighbouring columns each of several rows.
constexpr int lanes = is_host<Device> ? 1 : 16;

template <class T>
struct EliminateInTeam {
  static constexpr int panel_width = 8;
  static constexpr int columns_at_once = sizeof(T) == 4 ? 4 : 32 / sizeof(T);

  Batch<T> batch;
  /// Whether the matrix fits in the team's scratch memory; otherwise it is eliminated where it lies.
  bool in_scratch;

  /// An odd pitch spreads a column over the banks.
  KOKKOS_FUNCTION int pitch() const { return static_cast<int>(in_scratch ? batch.order | 1 : batch.order); }
  KOKKOS_FUNCTION std::size_t scratch_bytes() const { return in_scratch ? batch.order * pitch() * sizeof(T) : 0; }

  /// The first of the largest, found by each row of lanes for itself, so that the team need not meet.
  KOKKOS_FUNCTION int find_pivot(const Teams::member_type& team, const T* a, int step) const {
    const int n = static_cast<int>(batch.order);
    RealOf<T> largest = 0;
    Kokkos::parallel_reduce(
        Kokkos::ThreadVectorRange(team, step, n),
        [&](int row, RealOf<T>& mine) {
          mine = pivot_size(a[row * pitch() + step]) > mine ? pivot_size(a[row * pitch() + step]) : mine;
        },
        Kokkos::Max<RealOf<T>>(largest));
    int first = n;
    Kokkos::parallel_reduce(
        Kokkos::ThreadVectorRange(team, step, n),
        [&](int row, int& mine) { mine = pivot_size(a[row * pitch() + step]) == largest && row < mine ? row : mine; },
        Kokkos::Min<int>(first));
    return first < n ? first : step;
  }

  /// One row of lanes finds the pivot and swaps; it is also the one that keeps the tally.
  KOKKOS_FUNCTION void take_pivot(const Teams::member_type& team, T* a, int first, int step,
                                  BatchTally<T>& tally) const {
    const int row = batch.method == Method::lu ? find_pivot(team, a, step) : step;
    T pivot{};
    Kokkos::single(Kokkos::PerThread(team), [&](T& value) { value = a[row * pitch() + step]; }, pivot);
    tally.take(batch, step, pivot, row != step);
    Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, first, row != step ? static_cast<int>(batch.order) : first),
                         [&](int column) {
                           const T displaced = a[step * pitch() + column];
                           a[step * pitch() + column] = a[row * pitch() + column];
                           a[row * pitch() + column] = displaced;
                         });
  }

  /// Applies a whole panel to a few columns, `lanes` apart. Their part of U stays in registers and is never stored.
  KOKKOS_FUNCTION void update(const Teams::member_type& team, T* a, int first, int first_column) const {
    const int n = static_cast<int>(batch.order);
    const int stride = pitch();
    T upper[panel_width][columns_at_once];
    const auto reduce_row = [&](int row, int depth, T(&values)[columns_at_once]) {
      for (int c = 0; c < columns_at_once; ++c)
        values[c] = first_column + c * lanes < n ? a[row * stride + first_column + c * lanes] : T();
      for (int p = 0; p < panel_width; ++p) {
        if (p >= depth) continue;
        const T factor = a[row * stride + first + p];
        for (int c = 0; c < columns_at_once; ++c) values[c] = minus_product(values[c], factor, upper[p][c]);
      }
    };
    for (int p = 0; p < panel_width; ++p) reduce_row(first + p, p, upper[p]);
    for (int row = first + panel_width + team.team_rank(); row < n; row += team.team_size()) {
      T values[columns_at_once];
      reduce_row(row, panel_width, values);
      for (int c = 0; c < columns_at_once; ++c) {
        if (first_column + c * lanes < n) a[row * stride + first_column + c * lanes] = values[c];
      }
    }
  }

  KOKKOS_FUNCTION void operator()(const Teams::member_type& team) const {
    const int n = static_cast<int>(batch.order);
    const int stride = pitch();
    T* a = batch.matrix(team.league_rank());
    if (in_scratch) {
      T* copy = static_cast<T*>(team.team_shmem().get_shmem_aligned(scratch_bytes(), 16));
      Kokkos::parallel_for(Kokkos::TeamVectorRange(team, n * n),
                           [&](int at) { copy[at / n * stride + at % n] = a[at]; });
      a = copy;
    }
    BatchTally<T> tally;
    for (int first = 0; first < n; first += panel_width) {
      const int end = first + panel_width < n ? first + panel_width : n;
      for (int step = first; step < end; ++step) {
        team.team_barrier();
        if (team.team_rank() == 0) take_pivot(team, a, first, step, tally);
        team.team_barrier();
        const T* top = a + step * stride;
        Kokkos::parallel_for(Kokkos::TeamVectorRange(team, step + 1, n), [&](int row) {
          T* below = a + row * stride;
          const T factor = below[step] = over_pivot(below[step], top[step]);
          for (int column = step + 1; column < end; ++column)
            below[column] = minus_product(below[column], factor, top[column]);
        });
      }
      team.team_barrier();
      for (int column = end; column < n; column += lanes * columns_at_once) {
        Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, int{lanes}),
                             [&](int lane) { update(team, a, first, column + lane); });
      }
    }
    Kokkos::single(Kokkos::PerTeam(team), [&] { tally.store(batch, team.league_rank()); });
  }
};

}  // namespace

template <class T>
void eliminate_portably(const Batch<T>& batch) {
  if (batch.count == 0) return;
  EliminateInTeam<T> kernel{batch, !is_host<Device>};
  const int threads = is_host<Device> ? 1 : batch.order <= 64 ? 8 : batch.order <= 128 ? 16 : 32;
  const Teams teams(static_cast<int>(batch.count), threads, lanes);
  kernel.in_scratch =
      kernel.in_scratch && kernel.scratch_bytes() + 16 <= static_cast<std::size_t>(teams.scratch_size_max(0));
  Kokkos::parallel_for("quinkit::determinant::eliminate_in_teams",
                       Teams(teams).set_scratch_size(0, Kokkos::PerTeam(kernel.scratch_bytes() + 16)), kernel);
}

#define QUINKIT_INSTANTIATE(T) template void eliminate_portably(const Batch<T>&);
QUINKIT_FOR_EACH_SCALAR(QUINKIT_INSTANTIATE)
#undef QUINKIT_INSTANTIATE

}  // namespace quinkit::determinant
