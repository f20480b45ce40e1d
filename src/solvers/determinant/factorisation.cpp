// The matrix is row-major, so that swapping rows copies whole cache lines. To the column-major BLAS it is its own
// transpose: a Block's rows here are the matrix's columns.

#include "solvers/determinant/factorisation.hpp"
#include "core/warp.hpp"

#include <atomic>
#include <utility>

#include "core/runtime.hpp"
#include "core/threads.hpp"
#include "solvers/determinant/copies.hpp"
#include "solvers/determinant/panel_pipeline.hpp"

namespace quinkit::determinant {
namespace {

template <class T>
struct AddSquares {
  /// Transposed.
  Block<T> rows;
  double* sums;

  KOKKOS_FUNCTION void operator()(Index row, Warp warp, Scratch /*scratch*/) const {
    double sum = 0;
    for (Index at = warp.lane; at < rows.rows; at += Warp::size) {
      const double value = widened(rows(at, row)).real();
      sum = std::fma(value, value, sum);
    }
    sum = warp.sum(sum);
    if (warp.lane == 0) sums[row] += sum;
  }
};

/// Streams for products that would each leave part of a GPU idle as they end.
std::vector<Device> streams_for(Method method) {
#ifdef KOKKOS_ENABLE_CUDA
  if (method == Method::cholesky) return Kokkos::Experimental::partition_space(Device(), std::vector<int>(3, 1));
#endif
  static_cast<void>(method);
  return {Device()};
}

template <class T>
class BlockedFactorisation final : public Factorisation {
 public:
  BlockedFactorisation(const Communicator& comm, const Tiling& tiling, Method method, Index order, T* tiles,
                       double* squares)
      : grid_row_(comm.split(static_cast<int>(tiling.rows.part))),
        grid_column_(comm.split(static_cast<int>(tiling.columns.part))),
        tiling_(tiling),
        method_(method),
        order_(order),
        matrix_{tiles, tiling.my_columns(), tiling.my_rows(), tiling.pitch()},
        squares_(squares),
        pipeline_(grid_row_, grid_column_, tiling, method, matrix_) {
    const Index width = std::min(tiling.block(), tiling.size);
    const Index copies = method == Method::lu && grid_column_.size() > 1 ? 2 : 1;
    upper_values_ = unset<Vector<T>>("quinkit::determinant::upper", round_up(copies * width * tiling.pitch(), 2));
    moves_ = unset<Vector<ColumnMove>>("quinkit::determinant::moves", 4 * width + tiling.my_columns());
  }

  void step(Elimination& state) override {
    if (!std::exchange(is_primed_, true)) pipeline_.start(panel_from(state.done));
    pipeline_.stream().fence();
    const FactoredPanel<T>& panel = pipeline_.finish();
    take_pivots(panel, state);
    state.done = state.product.smallest == 0 ? order_ : panel.columns.end;
    if (state.product.smallest == 0 || panel.columns.end == tiling_.size) return;

    trailing_ = tiling_.columns.local(Range{panel.columns.end, tiling_.size});
    if (method_ == Method::lu) {
      plan_swaps(panel);
    } else {
      add_squares(panel);
      if (!is_alone()) gather_mirrored_rows(panel);
    }
    Device().fence();
    update_and_look_ahead(panel);
  }

 private:
  Range panel_from(Index first) const { return overlap(tiling_.span_from(first), {0, order_}); }

  bool is_alone() const { return grid_row_.size() * grid_column_.size() == 1; }

  void add_squares(const FactoredPanel<T>& panel) const {
    const Index first = tiling_.rows.before(tiling_.size);
    const Index count = tiling_.my_rows() - first;
    if (count == 0 || !tiling_.columns.holds(order_)) return;
    const Block<T> rows = panel.below().part({0, panel.width()}, {panel.rows_below - count, panel.rows_below});
    WarpLauncher().run("quinkit::determinant::add_squares", count, {}, AddSquares<T>{rows, squares_ + first});
  }

  void take_pivots(const FactoredPanel<T>& panel, Elimination& state) const {
    for (Index i = 0; i < panel.width() && state.product.smallest > 0; ++i) {
      const Pivot& pivot = panel.pivots[i];
      if (method_ == Method::cholesky && !(pivot.value.real() > 0)) throw NotPositive{panel.columns.begin + i};
      state.product.negate_if(pivot.row != panel.columns.begin + i);
      state.product.multiply(pivot.value);
      state.pivot_sizes.push_back(std::hypot(pivot.value.real(), pivot.value.imag()));
    }
  }

  /// Puts lists of moves in the device's memory, and returns where each is.
  std::vector<std::span<const ColumnMove>> upload_moves(const std::vector<std::vector<ColumnMove>>& lists) {
    std::vector<ColumnMove> all;
    std::vector<std::span<const ColumnMove>> places;
    for (const std::vector<ColumnMove>& list : lists) {
      places.emplace_back(moves_.data() + all.size(), list.size());
      all.insert(all.end(), list.begin(), list.end());
    }
    copy_values<Device, Host>(moves_.data(), all.data(), std::ssize(all));
    return places;
  }

  /// The pivot rows, and after them the rows that they displace, for some of the trailing columns.
  Block<T> upper(Range columns, Index rows) const {
    const Index pitch = padded_pitch(trailing_.size());
    return {upper_values_.data() + (columns.begin - trailing_.begin), columns.size(), rows, pitch};
  }

  Block<T> all_rows(Range columns) const { return matrix_.part(columns, {0, matrix_.columns}); }

  /// Only one rank of the grid column has filled in each value, and the rest are zero bits.
  void share_in_grid_column(Index count) const {
    if (grid_column_.size() == 1) return;
    through_host(Device(), upper_values_.data(), round_up(count, 2), true, true, [&](T* values) {
      grid_column_.sum(std::span(reinterpret_cast<std::uint64_t*>(values), divide_up(count * sizeof(T), 8)));
    });
  }

  void clear_upper(Index count) const {
    if (grid_column_.size() > 1) Kokkos::deep_copy(Vector<T>(upper_values_.data(), round_up(count, 2)), T());
  }

  void plan_swaps(const FactoredPanel<T>& panel) {
    const Axis& rows = tiling_.rows;
    const bool is_local = grid_column_.size() == 1;
    std::vector<ColumnMove> taken;
    std::vector<ColumnMove> displaced;
    Index slot = 0;
    for (const auto& [row, from] : panel.sources()) {  // the panel's own rows come first
      const bool is_below = row >= panel.columns.end;
      if (rows.holds(from) && !(is_below && is_local)) taken.push_back({rows.before(from), slot});
      if (rows.holds(row) && is_below) displaced.push_back({is_local ? from : slot, rows.before(row)});
      ++slot;
    }
    const auto places = upload_moves({taken, displaced});
    taken_ = places[0];
    displaced_ = places[1];
    if (is_local) return;

    const Block<T> exchanged = upper(trailing_, slot);
    clear_upper(exchanged.pitch * slot);
    copy_columns(Device(), all_rows(trailing_), exchanged, taken_.data(), std::ssize(taken_));
    share_in_grid_column(exchanged.pitch * slot);
    copy_columns(Device(), exchanged, all_rows(trailing_), displaced_.data(), std::ssize(displaced_));
  }

  /// Cholesky's U is the mirror of L: for each trailing column here, the panel's row of that number.
  void gather_mirrored_rows(const FactoredPanel<T>& panel) {
    std::vector<ColumnMove> mine;
    const Index first_below = tiling_.rows.before(panel.columns.end);
    for (Index column = trailing_.begin; column < trailing_.end; ++column) {
      const Index row = tiling_.columns.global(column);
      if (tiling_.rows.holds(row)) mine.push_back({tiling_.rows.before(row) - first_below, column - trailing_.begin});
    }
    clear_upper(trailing_.size() * panel.width());
    copy_columns(Device(), panel.below(), mirrored(panel, trailing_), upload_moves({mine})[0].data(), std::ssize(mine));
    share_in_grid_column(trailing_.size() * panel.width());
  }

  Block<T> mirrored(const FactoredPanel<T>& panel, Range columns) const {
    T* const rows = is_alone() ? panel.below().values : upper_values_.data();
    return {rows + (columns.begin - trailing_.begin) * panel.width(), panel.width(), columns.size(), panel.width()};
  }

  /// Swaps rows in some of the trailing columns, and turns the pivot rows there into U.
  void solve(const Device& stream, const FactoredPanel<T>& panel, Range columns) const {
    if (columns.size() == 0 || method_ == Method::cholesky) return;
    const Block<T> pivot_rows = upper(columns, panel.width());
    if (grid_column_.size() == 1) {
      copy_columns(stream, all_rows(columns), pivot_rows, taken_.data(), std::ssize(taken_));
      copy_columns(stream, all_rows(columns), all_rows(columns), displaced_.data(), std::ssize(displaced_));
    }
    solve_triangular(stream, "R", "U", "N", "U", panel.diagonal(), pivot_rows);
  }

  void subtract(const Device& stream, const FactoredPanel<T>& panel, Range columns) const {
    if (columns.size() == 0) return;
    const Range below = tiling_.rows.local(Range{panel.columns.end, tiling_.height});
    if (method_ == Method::lu)
      return subtract_product(stream, matrix_.part(columns, below), "N", upper(columns, panel.width()), "N",
                              panel.below());
    const Range rows = overlap(below, tiling_.rows.local(Range{tiling_.columns.global(columns.begin), tiling_.height}));
    const Block<T> lower = panel.below().part({0, panel.width()}, {rows.begin - below.begin, rows.end - below.begin});
    subtract_product(stream, matrix_.part(columns, rows), "C", mirrored(panel, columns), "N", lower);
  }

  void update(const FactoredPanel<T>& panel, Range columns) const {
    solve(Device(), panel, columns);
    subtract(Device(), panel, columns);
  }

  /// LU's pieces narrow, so that the threads end together. Cholesky's follow the diagonal.
  std::vector<Range> pieces_of(Range columns, Index threads) const {
    std::vector<Range> pieces;
    while (columns.size() > 0) {
      Index width = threads == 1 ? columns.size() : round_up(divide_up(columns.size(), 2 * threads), 96);
      if (method_ == Method::cholesky) width = tiling_.block();
      pieces.push_back(overlap(columns, {columns.begin, columns.begin + width}));
      columns.begin = pieces.back().end;
    }
    return pieces;
  }

  /// The next panel's columns are updated first, so that it is factored and sent while the rest are.
  void update_and_look_ahead(const FactoredPanel<T>& panel) {
    const Range next = panel_from(panel.columns.end);
    const Range ahead{trailing_.begin, trailing_.begin + tiling_.columns.local(next).size()};
    const int threads = blas_runs_in_threads() ? thread_count() : 1;
    const std::vector<Range> pieces = pieces_of({ahead.end, trailing_.end}, threads);
    if (blas_runs_in_threads()) {
      const SerialBlas serial;
      std::atomic<std::size_t> taken = 0;
      on_each_thread("quinkit::determinant::update", [&](int thread) {
        if (thread == 0) update(panel, ahead);
        if (thread == 0 && next.size() > 0) pipeline_.start(next);
        for (std::size_t i = taken++; i < pieces.size(); i = taken++) update(panel, pieces[i]);
      });
    } else {
      update_in_streams(panel, ahead, pieces);
      if (next.size() > 0) pipeline_.start(next);
      if (streams_.size() > 1) Kokkos::fence();
    }
  }

  void update_in_streams(const FactoredPanel<T>& panel, Range ahead, const std::vector<Range>& pieces) {
    // Solving is many small kernels, which would each wait their turn beside a large product. But once the products
    // are done sooner than a panel, only the next panel's columns are urgent.
    constexpr Index most_behind_panel = 12288;
    const bool is_panel_slower = trailing_.size() <= most_behind_panel;
    solve(is_panel_slower ? pipeline_.stream() : Device(), panel, is_panel_slower ? ahead : trailing_);
    Device().fence();
    subtract(pipeline_.stream(), panel, ahead);
    if (is_panel_slower) solve(Device(), panel, {ahead.end, trailing_.end});
    for (std::size_t i = 0; i < pieces.size(); ++i) subtract(streams_[i % streams_.size()], panel, pieces[i]);
  }

  Communicator grid_row_;
  Communicator grid_column_;
  Tiling tiling_;
  Method method_;
  Index order_;
  Block<T> matrix_;
  double* squares_;
  PanelPipeline<T> pipeline_;
  std::vector<Device> streams_ = streams_for(method_);
  bool is_primed_ = false;
  /// This rank's columns right of the panel.
  Range trailing_;
  Vector<T> upper_values_;
  Vector<ColumnMove> moves_;
  std::span<const ColumnMove> taken_;
  std::span<const ColumnMove> displaced_;
};

}  // namespace

template <class T>
std::unique_ptr<Factorisation> make_factorisation(const Communicator& comm, const Tiling& tiling, Method method,
                                                  Index order, T* tiles, double* squares) {
  return std::make_unique<BlockedFactorisation<T>>(comm, tiling, method, order, tiles, squares);
}

#define QUINKIT_INSTANTIATE(T)                                                                                  \
  template std::unique_ptr<Factorisation> make_factorisation(const Communicator&, const Tiling&, Method, Index, \
                                                             std::add_pointer_t<T>, double*);
QUINKIT_FOR_EACH_SCALAR(QUINKIT_INSTANTIATE)
#undef QUINKIT_INSTANTIATE

}  // namespace quinkit::determinant
