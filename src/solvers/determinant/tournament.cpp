#include "solvers/determinant/tournament.hpp"

#include <map>
#include <numeric>

#include "core/traffic.hpp"
#include "core/transport.hpp"
#include "solvers/determinant/copies.hpp"

namespace quinkit::determinant {
namespace {

/// Rows of the panel as they were before any elimination, on the host.
template <class T>
struct Candidates {
  std::vector<Index> rows;
  std::vector<T> values;
};

template <class T>
class Tournament {
 public:
  Tournament(const Communicator& ranks, const Axis& rows, Method method, PanelSolver<T>& solver, T* work,
             FactoredPanel<T>& panel)
      : ranks_(ranks),
        rows_(rows),
        method_(method),
        solver_(solver),
        work_(work),
        panel_(panel),
        width_(panel.width()),
        root_(rows.owner(panel.columns.begin)) {}

  void factor(Block<T> mine) {
    const bool is_root = ranks_.rank() == root_;
    // The diagonal block as it was, and then as it is factored.
    std::vector<T> blocks(2 * width_ * width_);
    if (is_root) std::ranges::copy(taken(mine, first_positions(width_)), blocks.begin());
    const Candidates<T> winners =
        method_ == Method::lu ? play(mine) : Candidates<T>{{}, {blocks.begin(), blocks.begin() + width_ * width_}};
    if (is_root) factor_diagonal(winners, &blocks[width_ * width_]);
    broadcast(blocks.data(), std::ssize(blocks) * Index{sizeof(T)});
    broadcast(panel_.pivots.data(), width_ * Index{sizeof(Pivot)});

    const Block<T> below = panel_.below();
    copy_columns(stream(), mine.part({0, width_}, {mine.columns - below.columns, mine.columns}), below, nullptr,
                 below.columns);
    stream().fence();
    copy_values<Device, Host>(panel_.values.data(), &blocks[width_ * width_], width_ * width_);
    if (method_ == Method::lu) swap_in_displaced(blocks);
    solve(&blocks[width_ * width_]);
    stream().fence();
  }

 private:
  Device stream() const { return solver_.stream(); }

  static std::vector<Index> first_positions(Index count) {
    std::vector<Index> positions(count);
    std::iota(positions.begin(), positions.end(), 0);
    return positions;
  }

  std::vector<T> taken(Block<T> from, const std::vector<Index>& positions) const {
    std::vector<ColumnMove> moves;
    moves.reserve(positions.size());
    for (const Index position : positions) moves.push_back(ColumnMove{position, std::ssize(moves)});
    const Vector<ColumnMove> on_device = upload(moves);
    const auto values = unset<Vector<T>>("quinkit::determinant::candidates", width_ * moves.size());
    copy_columns(stream(), from, Block<T>{values.data(), width_, std::ssize(moves), width_}, on_device.data(),
                 std::ssize(moves));
    stream().fence();
    return download(values);
  }

  /// Factors a copy of the rows, and returns it, column-major.
  Block<T> eliminate(Block<T> rows) {
    const Block<T> work{work_, rows.columns, width_, padded_pitch(rows.columns)};
    transpose(stream(), rows, work);
    solver_.factor(method_, work, panel_.pivots);
    return work;
  }

  /// The positions of the rows that partial pivoting takes, in its order.
  std::vector<Index> choose(Block<T> rows) {
    std::vector<Index> positions = first_positions(rows.columns);
    if (rows.columns <= width_) return positions;
    eliminate(rows);
    for (Index step = 0; step < width_; ++step) std::swap(positions[step], positions[panel_.pivots[step].row]);
    positions.resize(width_);
    return positions;
  }

  Candidates<T> best_of(Block<T> rows, const std::function<Index(Index)>& row_at) {
    const std::vector<Index> positions = choose(rows);
    Candidates<T> best{positions, taken(rows, positions)};
    std::ranges::transform(positions, best.rows.begin(), row_at);
    return best;
  }

  /// Only the root's are the winners.
  Candidates<T> play(Block<T> mine) {
    const Index first = rows_.before(panel_.columns.begin);
    Candidates<T> own = best_of(mine, [&](Index at) { return rows_.global(first + at); });
    const int seat = (ranks_.rank() - root_ + ranks_.size()) % ranks_.size();
    for (int distance = 1; distance < ranks_.size(); distance *= 2) {
      if (seat % (2 * distance) != 0) return send(own, seat - distance), own;
      if (seat + distance >= ranks_.size()) continue;
      receive_after(own, seat + distance);
      const Vector<T> values = upload(own.values);
      own = best_of(Block<T>{values.data(), width_, std::ssize(own.rows), width_},
                    [&](Index at) { return own.rows[at]; });
    }
    return own;
  }

  int rank_at(int seat) const { return (seat + root_) % ranks_.size(); }

  void send(const Candidates<T>& own, int seat) const {
    const Metered metered(ranks_, 0, 0);
    const Index count = std::ssize(own.rows);
    ranks_.transport().send(own.rows.data(), count, sizeof(Index), rank_at(seat))->wait();
    ranks_.transport().send(own.values.data(), count, width_ * sizeof(T), rank_at(seat))->wait();
  }

  /// Every rank has at least a block of rows.
  void receive_after(Candidates<T>& own, int seat) const {
    const Metered metered(ranks_, 2, width_ * (8 + width_ * Index{sizeof(T)}));
    own.rows.resize(2 * width_);
    own.values.resize(2 * width_ * width_);
    ranks_.transport().receive(&own.rows[width_], width_, sizeof(Index), rank_at(seat))->wait();
    ranks_.transport().receive(&own.values[width_ * width_], width_, width_ * sizeof(T), rank_at(seat))->wait();
  }

  void broadcast(void* values, Index bytes) const {
    const Metered metered(ranks_, tree_depth(ranks_.size()), bytes);
    ranks_.transport().broadcast(values, width_, bytes / width_, root_);
  }

  /// Also turns the winners into the swaps that bring them to the top.
  void factor_diagonal(Candidates<T> winners, T* into) {
    const Vector<T> values = upload(winners.values);
    const Block<T> block{values.data(), width_, width_, width_};
    transpose(stream(), eliminate(block), block);
    stream().fence();
    copy_values<Host, Device>(into, values.data(), width_ * width_);

    std::map<Index, Index> place_of;
    std::map<Index, Index> row_at;
    for (Index step = 0; step < width_; ++step) {
      Pivot& pivot = panel_.pivots[step];
      const Index top = panel_.columns.begin + step;
      if (method_ == Method::cholesky) {
        pivot.row = top;
        continue;
      }
      std::swap(winners.rows[step], winners.rows[pivot.row]);
      pivot.row = place_of.try_emplace(winners.rows[step], winners.rows[step]).first->second;
      const Index displaced = row_at.try_emplace(top, top).first->second;
      row_at[place_of[displaced] = pivot.row] = displaced;
    }
  }

  void swap_in_displaced(const std::vector<T>& original) const {
    const Index first_below = rows_.before(panel_.columns.end);
    std::vector<ColumnMove> moves;
    for (const auto& [row, from] : panel_.sources()) {
      if (row >= panel_.columns.end && rows_.holds(row))
        moves.push_back(ColumnMove{from - panel_.columns.begin, rows_.before(row) - first_below});
    }
    const Matrix<T> block = upload(original.data(), width_, width_);
    const Vector<ColumnMove> on_device = upload(moves);
    copy_columns(stream(), Block<T>{block.data(), width_, width_, width_}, panel_.below(), on_device.data(),
                 std::ssize(moves));
    stream().fence();
  }

  /// L = A·U⁻¹, or A·L⁻ᴴ for Cholesky; the blocks are the transposes of those.
  void solve(const T* diagonal) const {
    const bool is_lu = method_ == Method::lu;
    const auto has_reciprocal = [&](Index at) {
      return pivot_size(diagonal[at * (width_ + 1)]) >= 4 * std::numeric_limits<RealOf<T>>::min();
    };
    if (std::ranges::all_of(first_positions(width_), has_reciprocal))
      return solve_triangular(stream(), "L", is_lu ? "L" : "U", is_lu ? "N" : "C", "N", panel_.diagonal(),
                              panel_.below());
    std::vector<T> rows(width_ * panel_.rows_below);
    copy_values<Host, Device>(rows.data(), panel_.below().values, std::ssize(rows));
    for (T* row = rows.data(); row < rows.data() + rows.size(); row += width_) {
      for (Index step = 0; step < width_; ++step) {
        row[step] = over_pivot(row[step], diagonal[step * (width_ + 1)]);
        for (Index later = step + 1; later < width_; ++later)
          row[later] =
              minus_product(row[later], row[step],
                            is_lu ? diagonal[step * width_ + later] : conjugate(diagonal[later * width_ + step]));
      }
    }
    copy_values<Device, Host>(panel_.below().values, rows.data(), std::ssize(rows));
  }

  const Communicator& ranks_;
  const Axis& rows_;
  Method method_;
  PanelSolver<T>& solver_;
  T* work_;
  FactoredPanel<T>& panel_;
  Index width_;
  int root_;
};

}  // namespace

template <class T>
void factor_by_tournament(const Communicator& ranks, const Axis& rows, Method method, PanelSolver<T>& solver,
                          Block<T> mine, T* work, FactoredPanel<T>& panel) {
  Tournament<T>(ranks, rows, method, solver, work, panel).factor(mine);
}

#define QUINKIT_INSTANTIATE(T)                                                                            \
  template void factor_by_tournament(const Communicator&, const Axis&, Method, PanelSolver<T>&, Block<T>, \
                                     std::add_pointer_t<T>, FactoredPanel<T>&);
QUINKIT_FOR_EACH_SCALAR(QUINKIT_INSTANTIATE)
#undef QUINKIT_INSTANTIATE

}  // namespace quinkit::determinant
