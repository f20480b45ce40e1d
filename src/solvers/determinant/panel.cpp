#include "solvers/determinant/panel.hpp"

#include "core/transfer.hpp"
#ifdef KOKKOS_ENABLE_CUDA
#include "solvers/determinant/copies.hpp"
#include "solvers/determinant/cuda/panel_steps.hpp"
#endif

namespace quinkit::determinant {
namespace {

/// The first of the largest.
template <class T>
Index find_pivot(const T* column, Range rows) {
  RealOf<T> largest = 0;
#pragma omp simd reduction(max : largest)
  for (Index row = rows.begin; row < rows.end; ++row)
    largest = pivot_size(column[row]) > largest ? pivot_size(column[row]) : largest;
  Index first = rows.end;
#pragma omp simd reduction(min : first)
  for (Index row = rows.begin; row < rows.end; ++row)
    first = pivot_size(column[row]) == largest && row < first ? row : first;
  return first < rows.end ? first : rows.begin;
}

template <class T>
class HostFactoriser {
 public:
  HostFactoriser(Method method, Block<T> panel, std::span<Pivot> pivots)
      : method_(method), panel_(panel), pivots_(pivots) {}

  void factor(Range columns) const {
    // The BLAS of a GPU build takes no host memory; such a build comes here only for a rare panel.
    if (columns.size() <= 8 || !is_host<Device>) return factor_by_columns(columns);
    const Index middle = columns.begin + round_up(columns.size() / 2, 8);
    const Range left{columns.begin, middle};
    const Range right{middle, columns.end};
    const Range below{middle, panel_.rows};
    factor(left);
    if (method_ == Method::lu) {
      swap_rows(left, right);
      solve_triangular(Device(), "L", "L", "N", "U", panel_.part(left, left), panel_.part(left, right));
      subtract_product(Device(), panel_.part(below, right), "N", panel_.part(below, left), "N",
                       panel_.part(left, right));
    } else {
      subtract_product(Device(), panel_.part(below, right), "N", panel_.part(below, left), "C",
                       panel_.part(right, left));
    }
    factor(right);
    swap_rows(right, left);
  }

 private:
  void swap_rows(Range steps, Range columns) const {
    for (Index column = columns.begin; column < columns.end && method_ == Method::lu; ++column) {
      for (Index step = steps.begin; step < steps.end; ++step)
        std::swap(panel_(step, column), panel_(pivots_[step].row, column));
    }
  }

  void factor_by_columns(Range columns) const {
    const Index rows = panel_.rows;
    for (Index step = columns.begin; step < columns.end; ++step) {
      T* __restrict column = &panel_(0, step);
      pivots_[step].row = method_ == Method::lu ? find_pivot(column, {step, rows}) : step;
      swap_rows({step, step + 1}, columns);
      pivots_[step].value = widened(column[step]);
      if (method_ == Method::cholesky) {
        pivots_[step].value = pivots_[step].value.real();
        column[step] = static_cast<RealOf<T>>(std::sqrt(std::max(pivots_[step].value.real(), 0.0)));
      }
      const T pivot = column[step];
      for (Index row = step + 1; row < rows; ++row) column[row] = over_pivot(column[row], pivot);
      for (Index later = step + 1; later < columns.end; ++later) {
        T* __restrict target = &panel_(0, later);
        const T factor = method_ == Method::lu ? target[step] : conjugate(column[later]);
        for (Index row = step + 1; row < rows; ++row) target[row] = minus_product(target[row], column[row], factor);
      }
    }
  }

  Method method_;
  Block<T> panel_;
  std::span<Pivot> pivots_;
};

#ifdef KOKKOS_ENABLE_CUDA
template <class T>
class BackEndSolver final : public PanelSolver<T> {
 public:
  BackEndSolver(Index rows, Index columns)
      : steps_(columns), space_(steps_.stream()), copy_(padded_pitch(rows) * columns) {}

  Device stream() const override { return space_; }

  void factor(Method method, Block<T> panel, std::span<Pivot> pivots) override {
    const Block<T> copy{copy_.data(), panel.rows, panel.columns, panel.pitch};
    copy_columns(space_, panel, copy, nullptr, panel.columns);
    if (method == Method::lu) {
      if (steps_.try_elimination(copy, panel, pivots)) return;
      steps_.factor_lu(panel);
    } else {
      steps_.factor_cholesky(panel);
      const Range top{0, panel.columns};
      solve_triangular(space_, "R", "L", "C", "N", panel.part(top, top), panel.part({panel.columns, panel.rows}, top));
    }
    steps_.read_pivots(method, panel, pivots);

    // cuSOLVER multiplies by a pivot's reciprocal, which a tiny one does not have.
    const auto is_sound = [](const Pivot& pivot) {
      return pivot_size(pivot.value) >= 4 * std::numeric_limits<RealOf<T>>::min();
    };
    if (std::all_of(pivots.begin(), pivots.begin() + panel.columns, is_sound)) return;
    copy_columns(space_, copy, panel, nullptr, panel.columns);
    factor_through_host(method, panel, pivots);
  }

 private:
  PanelSteps<T> steps_;
  Device space_;
  GpuArray<T> copy_;
};
#else
template <class T>
class BackEndSolver final : public PanelSolver<T> {
 public:
  BackEndSolver(Index /*rows*/, Index /*columns*/) {}
  Device stream() const override { return {}; }
  void factor(Method method, Block<T> panel, std::span<Pivot> pivots) override {
    (is_host<Device> ? factor_on_host<T> : factor_through_host<T>)(method, panel, pivots);
  }
};
#endif

}  // namespace

template <class T>
void factor_on_host(Method method, Block<T> panel, std::span<Pivot> pivots) {
  HostFactoriser<T>(method, panel, pivots).factor({0, panel.columns});
}

template <class T>
void factor_through_host(Method method, Block<T> panel, std::span<Pivot> pivots) {
  std::vector<T> copy(panel.pitch * panel.columns);
  copy_values<Host, Device>(copy.data(), panel.values, std::ssize(copy));
  factor_on_host(method, Block<T>{copy.data(), panel.rows, panel.columns, panel.pitch}, pivots);
  copy_values<Device, Host>(panel.values, copy.data(), std::ssize(copy));
}

#define QUINKIT_INSTANTIATE(T)                                      \
  template void factor_on_host(Method, Block<T>, std::span<Pivot>); \
  template void factor_through_host(Method, Block<T>, std::span<Pivot>);
QUINKIT_FOR_EACH_SCALAR(QUINKIT_INSTANTIATE)
#undef QUINKIT_INSTANTIATE

template <class T>
std::unique_ptr<PanelSolver<T>> make_panel_solver(Index rows, Index columns) {
  return std::make_unique<BackEndSolver<T>>(rows, columns);
}

#define QUINKIT_INSTANTIATE_SOLVER(T) template decltype(make_panel_solver<T>(0, 0)) make_panel_solver<T>(Index, Index);
QUINKIT_FOR_EACH_SCALAR(QUINKIT_INSTANTIATE_SOLVER)
#undef QUINKIT_INSTANTIATE

}  // namespace quinkit::determinant
