#include "solvers/kmeans/cluster_sums.hpp"

#include <limits>

#include "core/prefetch.hpp"
#include "solvers/kmeans/sparse/kernels.hpp"

namespace quinkit::kmeans {
namespace {

/// The integers that extra copies of the sums may take.
constexpr Index copy_budget = Index{1} << 21;

template <class T>
SumFormat choose_format(const Points<T>& points, std::vector<ColumnRange> ranges, ColumnRange weights) {
  constexpr int digits = std::numeric_limits<T>::digits;
  const int product_digits = points.weighted ? std::min(2 * digits, 53) : digits;
  if (points.weighted) ranges.push_back({1, 1, 1});
  SumFormat format{FixedPoint(points.total_rows)};
  std::vector<double> scales;
  for (const ColumnRange& range : ranges) {
    const double largest = range.magnitude() * weights.high;
    // An outlier must not round the other clusters' rows away. Only what is too small to square is given up.
    const double smallest = std::max(range.finest * weights.finest, std::min(0x1p-500, largest * 0x1p-100));
    scales.push_back(format.fixed.scale_for(largest));
    format.limbs = std::max(format.limbs, format.fixed.limbs_for(smallest, largest, product_digits));
  }
  format.scales = upload(scales);
  return format;
}

[[maybe_unused]] int list_moved(const Label* __restrict before, const Label* __restrict after, Index rows,
                                int* __restrict moved) {
  int count = 0;
  for (int row = 0; row < rows; ++row) {
    moved[count] = row;
    count += before[row] != after[row] ? 1 : 0;
  }
  return count;
}

template <int Limbs, class T>
void add_values(const T* __restrict values, Index count, double weight, const double* __restrict scales,
                FixedPoint fixed, int limbs, Index limb_stride, Index* __restrict sums) {
  if constexpr (Limbs == 0) {
    constexpr Index piece = 64;
    double scaled[piece];
    for (Index first = 0; first < count; first += piece) {
      const Index some = std::min(piece, count - first);
      for (Index at = 0; at < some; ++at) scaled[at] = weight * values[first + at] * scales[first + at];
      for (int limb = 0; limb < limbs; ++limb) {
        for (Index at = 0; at < some; ++at) sums[limb * limb_stride + first + at] += fixed.take_limb(scaled[at]);
      }
    }
    return;
  }
#pragma omp simd
  for (Index column = 0; column < count; ++column) {
    double scaled = weight * values[column] * scales[column];
    for (int limb = 0; limb < Limbs; ++limb) sums[limb * limb_stride + column] += fixed.take_limb(scaled);
  }
}

/// Moves rows from the cluster in `counted`, if any, to the one in `labels`, and updates `counted`.
template <class T>
struct Move {
  Points<T> points;
  SumFormat format;
  Vector<Label> counted;
  Vector<Label> labels;
  Matrix<Index> copies;

  using Team = Kokkos::TeamPolicy<Device>::member_type;
  static constexpr int team_rows = 2048;
  static constexpr std::size_t scratch_bytes = (team_rows + 1) * sizeof(int);

  /// The device's way: a team lists the moved rows of its block, and then shares out their columns.
  KOKKOS_FUNCTION void operator()(const Team& team) const {
    int* moved = static_cast<int*>(team.team_shmem().get_shmem(std::size_t{scratch_bytes}));
    int* count = moved + team_rows;
    const Range block = share(points.rows(), team.league_size(), team.league_rank());
    if (team.team_rank() == 0) *count = 0;
    team.team_barrier();
    for (int i = team.team_rank(); i < block.size(); i += team.team_size()) {
      if (counted(block.begin + i) != labels(block.begin + i)) moved[Kokkos::atomic_fetch_add(count, 1)] = i;
    }
    team.team_barrier();
    Index* table = &copies(team.league_rank() % rows_of(copies), 0);
    const auto columns = static_cast<unsigned>(format.columns());
    for (unsigned item = team.team_rank(); item < *count * columns; item += team.team_size()) {
      move_value(block.begin + moved[item / columns], item % columns, table);
    }
    team.team_barrier();
    for (int i = team.team_rank(); i < *count; i += team.team_size())
      counted(block.begin + moved[i]) = labels(block.begin + moved[i]);
  }

  KOKKOS_FUNCTION void move_value(Index row, Index column, Index* table) const {
    const Label from = counted(row);
    const Label to = labels(row);
    const auto transfer = [&](Index slot, Index amount) {
      if (amount == 0) return;
      Kokkos::atomic_add(table + to * format.pitch() + slot, amount);
      if (from >= 0) Kokkos::atomic_add(table + from * format.pitch() + slot, -amount);
    };
    const double value = column < points.columns() ? points.values(row, column) : 1.0;
    double scaled = points.weight(row) * value * format.scales(column);
    for (int limb = 0; limb < format.limbs; ++limb)
      transfer(limb * format.columns() + column, format.fixed.take_limb(scaled));
    if (column == 0) transfer(format.count_slot(), 1);
  }

  void on_device() const {
    // Wide rows get smaller blocks, so that there are enough teams.
    const Index block = std::clamp<Index>((1 << 16) / format.columns(), 1, team_rows);
    Kokkos::TeamPolicy<Device> teams(static_cast<int>(divide_up(points.rows(), block)), Kokkos::AUTO);
    Kokkos::parallel_for("quinkit::kmeans::move_rows", teams.set_scratch_size(0, Kokkos::PerTeam(scratch_bytes + 16)),
                         *this);
  }

  template <int Limbs>
  void add_row(Index row, Index sign, Index* table, Label label) const {
    Index* cluster = table + label * format.pitch();
    const double weight = static_cast<double>(sign) * points.weight(row);  // limbs round alike on both sides of zero
    add_values<Limbs>(points.row(row), points.columns(), weight, format.scales.data(), format.fixed, format.limbs,
                      format.columns(), cluster);
    const T one = 1;
    const Index last = points.columns();
    if (points.weighted)
      add_values<Limbs>(&one, 1, weight, &format.scales(last), format.fixed, format.limbs, format.columns(),
                        cluster + last);
    cluster[format.count_slot()] += sign;
  }

  /// The host's way, with no atomics: each copy takes a share of the rows, and its threads split the clusters.
  template <int Limbs>
  void on_host() const {
    const Index owners = std::max<Index>(1, thread_count() / rows_of(copies));
    const auto owner_of = [owners](Label cluster) { return owners == 1 ? 0 : cluster % static_cast<Label>(owners); };
    for_each_block("quinkit::kmeans::move_rows", rows_of(copies) * owners, 1, [&](Range item, int) {
      Index* table = &copies(item.begin / owners, 0);
      const Range mine = share(points.rows(), rows_of(copies), item.begin / owners);
      const Index owner = item.begin % owners;
      int moved[team_rows];
      for (Index first = mine.begin; first < mine.end; first += team_rows) {
        const int count =
            list_moved(&counted(first), &labels(first), std::min(Index{team_rows}, mine.end - first), moved);
        for (int i = 0; i < count; ++i) {
          if (i + 8 < count) prefetch(points.row(first + moved[i + 8]), std::min<Index>(points.columns(), 64));
          const Index row = first + moved[i];
          if (owner_of(labels(row)) == owner) add_row<Limbs>(row, 1, table, labels(row));
          if (counted(row) >= 0 && owner_of(counted(row)) == owner) add_row<Limbs>(row, -1, table, counted(row));
          if (owners == 1) counted(row) = labels(row);
        }
      }
    });
    if (owners > 1) Kokkos::deep_copy(counted, labels);
  }

  void run() const {
    if constexpr (is_host<Device>) {
      constexpr void (Move::* by_limbs[unrolled_limbs + 1])()
          const = {&Move::on_host<0>, &Move::on_host<1>, &Move::on_host<2>, &Move::on_host<3>, &Move::on_host<4>};
      (this->*by_limbs[format.limbs > unrolled_limbs ? 0 : format.limbs])();
    } else if (points.rows() > 0) {
      on_device();
    }
  }
};

void fold_copies(const Matrix<Index>& copies, const Vector<Index>& totals) {
  Kokkos::parallel_for(
      "quinkit::kmeans::fold_sums", Loop(0, rows_of(totals)), KOKKOS_LAMBDA(Index slot) {
        Index sum = 0;
        for (Index copy = 0; copy < rows_of(copies); ++copy) sum += copies(copy, slot);
        totals(slot) = sum;
      });
}

}  // namespace

template <class T>
ClusterSums<T>::ClusterSums(const Points<T>& points, Index clusters, const std::vector<ColumnRange>& ranges,
                            ColumnRange weight_range)
    : format_(choose_format(points, ranges, weight_range)),
      counted_(unset<Vector<Label>>("quinkit::kmeans::counted", points.rows())) {
  const Index size = clusters * format_.pitch();
  const Index copies = std::clamp<Index>(copy_budget / size, 1, is_host<Device> ? thread_count() : 64);
  partial_ = Matrix<Index>("quinkit::kmeans::partial_sums", copies, round_up(size, 16));
  totals_ = Vector<Index>(partial_.data(), size);
  Kokkos::deep_copy(counted_, -1);
}

template <class T>
void ClusterSums<T>::follow(const Points<T>& block, const Vector<Label>& labels) {
  if (block.is_sparse()) return sparse::move_rows(block, format_, counted_, labels, partial_);
  Move<T>{block, format_, block.part_of(counted_), block.part_of(labels), partial_}.run();
}

template <class T>
void ClusterSums<T>::fold() {
  if (totals_.data() == partial_.data()) totals_ = unset<Vector<Index>>("quinkit::kmeans::totals", rows_of(totals_));
  fold_copies(partial_, totals_);
}

template <class T>
void ClusterSums<T>::add_up(const Communicator& comm) {
  if (comm.size() == 1 && rows_of(partial_) == 1 && totals_.data() == partial_.data()) return;
  fold();
  sum_over_ranks(comm, totals_);
}

template <class T>
void ClusterSums<T>::move_in_totals(const Points<T>& rows, const Vector<Label>& from, const Vector<Label>& to) {
  if (totals_.data() == partial_.data()) fold();
  Move<T>{rows, format_, from, to, Matrix<Index>(totals_.data(), 1, rows_of(totals_))}.run();
}

template class ClusterSums<float>;
template class ClusterSums<double>;

}  // namespace quinkit::kmeans
