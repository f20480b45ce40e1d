#pragma once

#include <algorithm>
#include <array>

#include "core/transfer.hpp"
#include "core/transport.hpp"
#include "solvers/determinant/panel.hpp"
#include "solvers/determinant/tiling.hpp"

namespace quinkit::determinant {

using Transfers = std::vector<std::unique_ptr<Transfer>>;

/// A factored panel as one rank needs it. Blocks are of the transpose, as the row-major matrix's own are.
template <class T>
struct FactoredPanel {
  Range columns;
  /// Their rows are global.
  std::vector<Pivot> pivots;
  /// The diagonal block, and then this rank's rows below it.
  Vector<T> values;
  Index rows_below = 0;
  Transfers transfers;

  Index width() const { return columns.size(); }
  Block<T> diagonal() const { return {values.data(), width(), width(), width()}; }
  Block<T> below() const { return {values.data() + width() * width(), width(), rows_below, width()}; }

  /// For each row that its swaps touch, in order, the row that ends there. One below it can only receive one of its
  /// own.
  std::vector<std::pair<Index, Index>> sources() const {
    std::vector<std::pair<Index, Index>> rows;
    for (Index row = columns.begin; row < columns.end; ++row) rows.emplace_back(row, row);
    for (const Pivot& pivot : pivots) {
      if (pivot.row >= columns.end) rows.emplace_back(pivot.row, pivot.row);
    }
    std::sort(rows.begin() + width(), rows.end());
    rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
    for (Index i = 0; i < width(); ++i)
      std::swap(rows[i].second,
                std::ranges::lower_bound(rows, pivots[i].row, {}, &std::pair<Index, Index>::first)->second);
    return rows;
  }
};

/// Factors each panel in the grid column that holds it, and hands it along the rows of the grid while the
/// last one is still in use.
template <class T>
class PanelPipeline {
 public:
  PanelPipeline(const Communicator& grid_row, const Communicator& grid_column, const Tiling& tiling, Method method,
                Block<T> matrix);
  PanelPipeline(const PanelPipeline&) = delete;
  PanelPipeline& operator=(const PanelPipeline&) = delete;
  ~PanelPipeline();

  Device stream() const { return solver_->stream(); }
  /// Once these columns are up to date on `stream`. All ranks call it, from their main thread.
  void start(Range columns);
  /// The panel last started; it stays valid until the next but one is started.
  const FactoredPanel<T>& finish();

 private:
  void factor(FactoredPanel<T>& panel);
  void factor_across_rows(FactoredPanel<T>& panel, Block<T> mine);
  void factor_rows(FactoredPanel<T>& panel, Block<T> from, Block<T> to);
  bool holds_tournament(Range columns) const;
  void pass_along_row(FactoredPanel<T>& panel);
  /// This rank's place in the tree along the row, whose root is 0.
  int seat(const FactoredPanel<T>& panel) const;
  void receive(FactoredPanel<T>& panel, T* values) const;
  void send_on(FactoredPanel<T>& panel, T* values) const;

  const Communicator& grid_row_;
  const Communicator& grid_column_;
  Tiling tiling_;
  Method method_;
  Block<T> matrix_;
  std::unique_ptr<PanelSolver<T>> solver_;
  /// The whole panel, column-major, and row-major as it is gathered.
  Vector<T> work_;
  Vector<T> gathered_;
  std::array<FactoredPanel<T>, 2> panels_;
  int current_ = 0;
  bool is_unfinished_ = false;
};

/// Calls `use` with `count` of the device's values in host memory, for MPI, and copies them back if it changes them.
template <class T, class Use>
void through_host(const Device& stream, T* values, Index count, bool is_read, bool is_written, const Use& use) {
  if constexpr (is_host<Device>) {
    use(values);
  } else {
    const auto staged = unset<Kokkos::View<T*, Kokkos::HostSpace>>("quinkit::determinant::staged", count);
    const Kokkos::View<T*, Device::memory_space, Kokkos::MemoryUnmanaged> on_device(values, count);
    if (is_read) Kokkos::deep_copy(stream, staged, on_device);
    stream.fence();
    use(staged.data());
    if (is_written) Kokkos::deep_copy(stream, on_device, staged);
    stream.fence();
  }
}

}  // namespace quinkit::determinant
