#pragma once

#include "core/input.hpp"
#include "solvers/determinant/kernel_terms.hpp"
#include "solvers/determinant/tiling.hpp"

namespace quinkit::determinant {

/// The kernel between all points, with noise on its diagonal. Targets add a row and a column, and each query a row.
struct KernelEntries {
  KernelTerms terms;
  double noise = 0;
  Index axes = 0;
  /// All of them, on every rank.
  std::vector<double> points;
  /// One for each point, less `offset`; or none.
  std::vector<double> targets;
  double offset = 0;
};

/// `points` stands for those of `matrix`, whose targets it takes. Collective.
KernelEntries gather_kernel(const Communicator& comm, Input& points, KernelMatrix& matrix);

/// Fills this rank's tiles in the device's memory. With `lower_only`, tiles above the diagonal are left untouched.
template <class T>
void build_tiles(const KernelEntries& kernel, const std::vector<double>& queries, const Tiling& tiling, bool lower_only,
                 T* tiles);

}  // namespace quinkit::determinant
