#include "solvers/determinant/panel_pipeline.hpp"

#include <exception>
#include <utility>

#include "core/traffic.hpp"
#include "core/transport.hpp"
#include "solvers/determinant/copies.hpp"
#include "solvers/determinant/tournament.hpp"

namespace quinkit::determinant {
namespace {

/// Blocks for each rank, below which a tournament would send as much as gathering the panel does.
constexpr Index shortest_tournament = 2;

void complete(const Communicator& comm, Transfers& transfers) {
  const Metered metered(comm, 0, 0);
  for (const std::unique_ptr<Transfer>& transfer : transfers) transfer->wait();
  transfers.clear();
}

/// Returns whether they completed. After an error the other ranks may never come, and this one must get on to report
/// it.
bool winds_down(Transfers& transfers) {
  constexpr double patience = 2;
  for (const Stopwatch waiting;
       !transfers.empty() && (std::uncaught_exceptions() == 0 || waiting.seconds() < patience);)
    std::erase_if(transfers, [](const std::unique_ptr<Transfer>& transfer) { return transfer->is_complete(); });
  return transfers.empty();
}

}  // namespace

template <class T>
PanelPipeline<T>::PanelPipeline(const Communicator& grid_row, const Communicator& grid_column, const Tiling& tiling,
                                Method method, Block<T> matrix)
    : grid_row_(grid_row), grid_column_(grid_column), tiling_(tiling), method_(method), matrix_(matrix) {
  const Index width = std::min(tiling.block(), tiling.size);
  const Index gathered =
      holds_tournament(Range{0, width}) ? shortest_tournament * grid_column.size() * tiling.block() : tiling.height;
  const Index tallest = std::max(gathered, tiling.my_rows());
  solver_ = make_panel_solver<T>(tallest, width);
  work_ = unset<Vector<T>>("quinkit::determinant::panel_work", padded_pitch(tallest) * width);
  gathered_ = unset<Vector<T>>("quinkit::determinant::gathered_panel", grid_column.size() > 1 ? gathered * width : 0);
  for (FactoredPanel<T>& panel : panels_)
    panel.values = unset<Vector<T>>("quinkit::determinant::panel", (width + tiling.my_rows()) * width);
}

template <class T>
PanelPipeline<T>::~PanelPipeline() {
  // A run that stops has looked ahead, and the ranks further down the tree still wait for that panel.
  if (is_unfinished_ && (seat(panels_[current_]) == 0 || winds_down(panels_[current_].transfers))) finish();
  for (FactoredPanel<T>& panel : panels_) winds_down(panel.transfers);
}

template <class T>
void PanelPipeline<T>::start(Range columns) {
  current_ = 1 - current_;
  is_unfinished_ = true;
  FactoredPanel<T>& panel = panels_[current_];
  complete(grid_row_, panel.transfers);
  panel.columns = columns;
  panel.pivots.resize(columns.size());
  panel.rows_below = tiling_.my_rows() - tiling_.rows.before(columns.end);
  if (tiling_.columns.holds(columns.begin)) factor(panel);
  if (grid_row_.size() > 1) pass_along_row(panel);
}

template <class T>
const FactoredPanel<T>& PanelPipeline<T>::finish() {
  FactoredPanel<T>& panel = panels_[current_];
  is_unfinished_ = false;
  // Its sender need not wait for the others to take it.
  if (is_host<Device> && seat(panel) > 0) {
    complete(grid_row_, panel.transfers);
    send_on(panel, panel.values.data());
  }
  return panel;
}

/// Two ranks gain too little from one to give up partial pivoting.
template <class T>
bool PanelPipeline<T>::holds_tournament(Range columns) const {
  return grid_column_.size() > 2 &&
         tiling_.height - columns.begin > shortest_tournament * grid_column_.size() * tiling_.block();
}

template <class T>
void PanelPipeline<T>::factor(FactoredPanel<T>& panel) {
  const Block<T> mine = matrix_.part(tiling_.columns.local(panel.columns),
                                     tiling_.rows.local(Range{panel.columns.begin, tiling_.height}));
  if (holds_tournament(panel.columns))
    return factor_by_tournament(grid_column_, tiling_.rows, method_, *solver_, mine, work_.data(), panel);
  if (grid_column_.size() > 1) return factor_across_rows(panel, mine);
  factor_rows(panel, mine, {panel.values.data(), panel.width(), mine.columns, panel.width()});
  for (Pivot& pivot : panel.pivots) pivot.row += panel.columns.begin;
}

template <class T>
void PanelPipeline<T>::factor_rows(FactoredPanel<T>& panel, Block<T> from, Block<T> to) {
  const Block<T> work{work_.data(), from.columns, from.rows, padded_pitch(from.columns)};
  transpose(stream(), from, work);
  solver_->factor(method_, work, panel.pivots);
  transpose(stream(), work, to);
}

/// The rows are gathered rank by rank, the diagonal block's first. Their order below it only decides ties.
template <class T>
void PanelPipeline<T>::factor_across_rows(FactoredPanel<T>& panel, Block<T> mine) {
  const Index width = panel.width();
  const Range rows{panel.columns.begin, tiling_.height};
  const int root = tiling_.rows.owner(rows.begin);
  const bool is_root = grid_column_.rank() == root;
  RankCounts parts{std::vector<int>(grid_column_.size())};
  std::vector<int>& counts = parts.counts;
  std::vector<int>& offsets = parts.offsets;
  for (int i = 0, offset = 0; i < grid_column_.size(); ++i) {
    const int part = (root + i) % grid_column_.size();
    counts[part] = message_count(tiling_.rows.of_part(part).local(rows).size());
    offsets[part] = std::exchange(offset, offset + counts[part]);
  }
  const Transport& transport = grid_column_.transport();
  const Index row_bytes = width * Index{sizeof(T)};
  const int count = message_count(mine.columns);
  const Index all = is_root ? rows.size() * width : 0;
  T* piece = panel.values.data() + (is_root ? 0 : width * width);

  copy_columns(stream(), mine, {piece, width, mine.columns, width}, nullptr, mine.columns);
  through_host(stream(), piece, count * width, true, false, [&](T* sent) {
    through_host(stream(), gathered_.data(), all, false, true, [&](T* received) {
      const Metered metered(grid_column_, is_root ? grid_column_.size() - 1 : 0,
                            (rows.size() - count) * width * Index{sizeof(T)});
      transport.gather(sent, received, parts, row_bytes, root);
    });
  });
  if (is_root) {
    const Block<T> gathered{gathered_.data(), width, rows.size(), width};
    factor_rows(panel, gathered, gathered);
    for (Pivot& pivot : panel.pivots) {
      int part = root;
      while (pivot.row >= offsets[part] + counts[part]) part = (part + 1) % grid_column_.size();
      const Axis axis = tiling_.rows.of_part(part);
      pivot.row = axis.global(axis.before(rows.begin) + pivot.row - offsets[part]);
    }
  }
  through_host(stream(), gathered_.data(), all, true, false, [&](T* sent) {
    through_host(stream(), piece, count * width, false, true, [&](T* received) {
      const Metered metered(grid_column_, is_root ? 0 : 1, count * width * Index{sizeof(T)});
      transport.scatter(sent, received, parts, row_bytes, root);
    });
  });
  const Metered metered(grid_column_, 2 * tree_depth(grid_column_.size()),
                        width * (width * Index{sizeof(T)} + Index{sizeof(Pivot)}));
  through_host(stream(), panel.values.data(), width * width, is_root, !is_root,
               [&](T* diagonal) { transport.broadcast(diagonal, width, row_bytes, root); });
  transport.broadcast(panel.pivots.data(), width, sizeof(Pivot), root);
}

/// Plain sends down a binomial tree, because a receiver can fetch one while its sender computes; a non-blocking
/// broadcast would stall.
template <class T>
void PanelPipeline<T>::pass_along_row(FactoredPanel<T>& panel) {
  const bool is_owner = seat(panel) == 0;
  const Index count = (panel.width() + panel.rows_below) * panel.width();
  through_host(stream(), panel.values.data(), count, is_owner, !is_owner, [&](T* values) {
    if (!is_owner) receive(panel, values);
    if (is_host<Device> && !is_owner) return;  // `finish` does the rest
    complete(grid_row_, panel.transfers);      // a GPU goes on with the update meanwhile
    send_on(panel, values);
    if (!is_host<Device>) complete(grid_row_, panel.transfers);
  });
}

template <class T>
int PanelPipeline<T>::seat(const FactoredPanel<T>& panel) const {
  return (grid_row_.rank() - tiling_.columns.owner(panel.columns.begin) + grid_row_.size()) % grid_row_.size();
}

template <class T>
void PanelPipeline<T>::receive(FactoredPanel<T>& panel, T* values) const {
  const auto distance = static_cast<int>(power_of_two_above(seat(panel)) / 2);
  const int from = (grid_row_.rank() - distance + grid_row_.size()) % grid_row_.size();
  const Index rows = panel.width() + panel.rows_below;
  const Metered metered(grid_row_, 2, panel.width() * (rows * Index{sizeof(T)} + Index{sizeof(Pivot)}));
  panel.transfers.push_back(grid_row_.transport().receive(panel.pivots.data(), panel.width(), sizeof(Pivot), from));
  panel.transfers.push_back(grid_row_.transport().receive(values, rows, panel.width() * sizeof(T), from));
}

template <class T>
void PanelPipeline<T>::send_on(FactoredPanel<T>& panel, T* values) const {
  const Metered metered(grid_row_, 0, 0);
  for (Index distance = power_of_two_above(seat(panel)); seat(panel) + distance < grid_row_.size(); distance *= 2) {
    const auto to = static_cast<int>((grid_row_.rank() + distance) % grid_row_.size());
    panel.transfers.push_back(grid_row_.transport().send(panel.pivots.data(), panel.width(), sizeof(Pivot), to));
    panel.transfers.push_back(
        grid_row_.transport().send(values, panel.width() + panel.rows_below, panel.width() * sizeof(T), to));
  }
}

#define QUINKIT_INSTANTIATE(T) template class PanelPipeline<T>;
QUINKIT_FOR_EACH_SCALAR(QUINKIT_INSTANTIATE)
#undef QUINKIT_INSTANTIATE

}  // namespace quinkit::determinant
