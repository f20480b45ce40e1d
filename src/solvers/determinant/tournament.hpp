#pragma once

// Tournament pivoting (Grigori, Demmel and Xiang, 2011): the ranks of a tall grid column choose a panel's pivot rows
// in a tree, passing on one block each, so that no rank has to take in the whole panel.

#include "solvers/determinant/panel_pipeline.hpp"

namespace quinkit::determinant {

/// Fills in `panel` from `mine`, this rank's rows of it. `work` has room for all those rows, and for two blocks. The
/// ranks are those of the grid column. Collective.
template <class T>
void factor_by_tournament(const Communicator& ranks, const Axis& rows, Method method, PanelSolver<T>& solver,
                          Block<T> mine, T* work, FactoredPanel<T>& panel);

}  // namespace quinkit::determinant
