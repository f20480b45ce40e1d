#pragma once

#include <memory>
#include <span>

#include "solvers/determinant/blas.hpp"
#include "solvers/determinant/pivot.hpp"

namespace quinkit::determinant {

/// Factors a tall column-major panel in place on the host, recursively, and fills in a pivot for each column. What
/// follows a zero pivot, or for Cholesky one that is not positive, has no meaning.
template <class T>
void factor_on_host(Method method, Block<T> panel, std::span<Pivot> pivots);

/// The same on the device.
template <class T>
class PanelSolver {
 public:
  virtual ~PanelSolver() = default;
  /// Where the panel's work goes: on a GPU, ahead of the trailing update.
  virtual Device stream() const = 0;
  /// Returns with the stream idle.
  virtual void factor(Method method, Block<T> panel, std::span<Pivot> pivots) = 0;
};

template <class T>
std::unique_ptr<PanelSolver<T>> make_panel_solver(Index rows, Index columns);

/// Factors a copy on the host.
template <class T>
void factor_through_host(Method method, Block<T> panel, std::span<Pivot> pivots);

}  // namespace quinkit::determinant
