// The defined distances.

#include "solvers/kmeans/sparse/kernels.hpp"
#include "solvers/kmeans/sparse/panels.hpp"

namespace quinkit::kmeans::sparse {
namespace {

/// A warp scores one row against a panel.
template <class T>
struct ScoreRow {
  Entries<T> entries;
  Panel<T> panel;
  Findings<T> findings;

  KOKKOS_FUNCTION void operator()(Index row, Warp warp, Scratch /*scratch*/) const {
    constexpr int lane_centroids = LaneValues<T>::count;
    if (!findings.wants(row)) return;
    const int first = warp.lane * lane_centroids;
    Nearest<double> nearest;
    if (first < panel.width) {
      double sums[lane_centroids] = {};
      const Index end = entries.starts[row + 1];
#ifdef __CUDA_ARCH__
#pragma unroll 4
#endif
      for (Index at = entries.starts[row]; at < end; ++at) {
        const double value = entries.values[at];
        const auto column = LaneValues<T>::of(panel, entries.features[at], first);
        for (int i = 0; i < lane_centroids; ++i) sums[i] = std::fma(value, double{column.at[i]}, sums[i]);
      }
      for (int i = 0; i < lane_centroids; ++i) {
        const double score = score_of(sums[i], panel.squares[first + i]);
        const Label label = panel.first + first + i;
        if (score < nearest.distance) nearest = Nearest<double>{score, label};
        if (findings.scores == nullptr && label < findings.centroids)
          findings.distances[row * findings.centroids + label] = distance_of<T>(score, entries.squares[row]);
      }
    }
    if (findings.scores == nullptr) return;
    const double least = -warp.max(-nearest.distance);
    const Label best = -warp.max(nearest.distance == least ? -nearest.label : std::numeric_limits<Label>::min());
    if (warp.lane != 0 || (panel.first > 0 && least >= findings.scores[row])) return;
    findings.scores[row] = least;
    findings.labels[row] = best;
  }
};

template <class T>
Index panel_width([[maybe_unused]] Kernel kernel) {
#ifndef KOKKOS_ENABLE_CUDA
  if (is_tuned_for_cpu(kernel)) return cpu_panel_width();
#endif
  return Index{Warp::size} * LaneValues<T>::count;
}

template <class T>
void distances_to_own(const Points<T>& points, const Matrix<T>& centres, const double* squares, const Label* labels,
                      T* distances) {
  const Entries<T> entries = points.entries;
  Kokkos::parallel_for(
      "quinkit::kmeans::pair_distances", Loop(0, points.rows()), KOKKOS_LAMBDA(Index row) {
        const T* const centre = &centres(labels[row], 0);
        double product = 0;
        for (Index at = entries.starts[row]; at < entries.starts[row + 1]; ++at)
          product = std::fma(double{entries.values[at]}, double{centre[entries.features[at]]}, product);
        distances[row] = distance_of<T>(score_of(product, squares[labels[row]]), entries.squares[row]);
      });
}

}  // namespace

template <class T>
Scorer<T>::Scorer(const Points<T>& points, Kernel kernel)
    : points_(points), kernel_(kernel), panels_(panel_width<T>(kernel)) {}

template <class T>
void Scorer<T>::score(LocalRows<T> centres, const double* squares, const Findings<T>& findings) {
  panels_.pack(centres, squares);
#ifndef KOKKOS_ENABLE_CUDA
  if (is_tuned_for_cpu(kernel_)) {
    return panels_.for_each_on_cpu(points_.rows(), [&](Range rows, const Panel<T>& panel) {
      score_on_cpu(points_.entries, rows, panel, findings);
    });
  }
#endif
  for (Index number = 0; number < panels_.count(); ++number)
    WarpLauncher().run("quinkit::kmeans::score_sparse", points_.rows(), ScratchSize(),
                       ScoreRow<T>{points_.entries, panels_[number], findings});
}

template <class T>
void pair_distances(const Points<T>& points, const Matrix<T>& centres, const Label* labels, T* distances) {
  const LocalRows<T> values{centres.data(), rows_of(centres), points.columns()};
  DeviceArray<double> squares;
  measure_centres(values, squares);
  if (labels != nullptr) return distances_to_own(points, centres, squares.data(), labels, distances);
  Scorer<T>(points, Kernel::tuned)
      .score(values, squares.data(), Findings<T>{nullptr, nullptr, nullptr, distances, values.rows});
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define QUINKIT_INSTANTIATE(T) \
  template class Scorer<T>;    \
  template void pair_distances(const Points<T>&, const Matrix<T>&, const Label*, T*);
// NOLINTEND(bugprone-macro-parentheses)
QUINKIT_INSTANTIATE(float)
QUINKIT_INSTANTIATE(double)
#undef QUINKIT_INSTANTIATE

}  // namespace quinkit::kmeans::sparse
