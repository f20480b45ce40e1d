#pragma once

#include <vector>

#include "core/prefetch.hpp"
#include "core/simd_transpose.hpp"
#include "solvers/determinant/batch.hpp"
#include "solvers/determinant/cpu/lanes.hpp"

namespace quinkit::determinant::cpu {

/// Eliminates a matrix in each lane, a few columns at a time. Only the swaps differ between the lanes.
template <class T>
class LaneEliminator {
 public:
  static constexpr int lanes = Lanes<T>::count;

  explicit LaneEliminator(const Batch<T>& batch)
      : batch_(batch),
        n_(static_cast<int>(batch.order)),
        pitch_(static_cast<int>(round_up(n_, panel)) + 1),
        a_(Index{n_ + rows_at_once} * pitch_) {
    for (int at = 0; at < n_ * n_ * parts; ++at)
      places_.push_back(a_[at / parts / n_ * pitch_ + at / parts % n_].parts + at % parts);
  }

  void eliminate(Range matrices) {
    load(matrices);
    auto signs = hn::Set(tag, 1);
    for (int first = 0; first < n_; first += panel) {
      const int end = std::min(n_, first + panel);
      for (int step = first; step < end; ++step) {
        // A row of each of the next matrices, so that they arrive while these are worked on.
        for (Index next = matrices.end; next < std::min(batch_.count, matrices.end + lanes); ++next)
          prefetch(batch_.matrix(next) + step * n_, n_);
        if (step + 1 == n_) break;
        if (batch_.method == Method::lu) signs = hn::Xor(signs, swap_pivots_up(step, first));
        eliminate_in_panel(step, end);
      }
      if (end < n_) update_right_of_panel(first);
    }
    HWY_ALIGN Real sign_of[lanes];
    hn::Store(signs, tag, sign_of);
    for (int lane = 0; lane < matrices.size(); ++lane) {
      BatchTally<T> tally;
      tally.take_all(batch_, sign_of[lane] < 0, [&](int step) { return row(step)[step][lane]; });
      tally.store(batch_, matrices.begin + lane);
    }
  }

 private:
  using Real = RealOf<T>;
  static constexpr Tag<Real> tag{};
  static constexpr int parts = Lanes<T>::part_count;
  static constexpr int panel = 4;
  /// Their multipliers take half the registers.
  static constexpr int rows_at_once = (vector_bytes == 64 ? 4 : 2) / parts;

  Lanes<T>* row(int number) { return a_.data() + number * pitch_; }

  /// Spare lanes repeat the last matrix.
  void load(Range matrices) {
    const Real* from[lanes];
    for (int lane = 0; lane < lanes; ++lane)
      from[lane] = reinterpret_cast<const Real*>(batch_.matrix(std::min(matrices.begin + lane, matrices.end - 1)));
    const int count = n_ * n_ * parts;
    for (int at = 0; at < count && count < lanes; ++at) {
      HWY_ALIGN Real values[lanes];
      for (int lane = 0; lane < lanes; ++lane) values[lane] = from[lane][at];
      *places_[at] = hn::Load(tag, values);
    }
    Vec<Real>* const* const places = places_.data();
    for (int next = 0; next < count && count >= lanes; next += lanes) {
      const int first = std::min(next, count - lanes);
      Vec<Real> turned[lanes];
      load_transposed<Real>([&](int lane) { return from[lane] + first; }, turned);
#pragma GCC unroll 16
      for (int i = 0; i < lanes; ++i) *places[first + i] = turned[i];
    }
  }

  /// Returns a sign bit in the lanes that swapped. Rows are counted in floating point, to share lanes with the sizes.
  Vec<Real> swap_pivots_up(int step, int first_column) {
    const auto own = hn::Set(tag, static_cast<Real>(step));
    auto largest = hn::Zero(tag);
    auto winners = own;
    auto number = own;
    for (int i = step; i < n_; ++i, number = number + hn::Set(tag, 1)) {
      const auto size = row(i)[step].pivot_size();
      winners = hn::IfThenElse(hn::Gt(size, largest), number, winners);
      largest = hn::Max(size, largest);
    }

    // Few rows are all visited. Of many, each lane names its own.
    const bool visits_all = n_ - step - 1 <= lanes;
    const int visits = visits_all ? n_ - step - 1 : lanes;
    HWY_ALIGN Real winner_of[lanes];
    hn::Store(winners, tag, winner_of);
    Lanes<T>* others[lanes];
    decltype(hn::Eq(own, own)) masks[lanes];
    for (int i = 0; i < visits; ++i) {
      others[i] = row(visits_all ? step + 1 + i : static_cast<int>(winner_of[i]));
      masks[i] = visits_all ? hn::Eq(winners, hn::Set(tag, static_cast<Real>(step + 1 + i)))
                            : hn::Eq(hn::Iota(tag, 0), hn::Set(tag, static_cast<Real>(i)));
    }
    Lanes<T>* const top = row(step);
    for (int column = first_column, n = n_; column < n; column += panel) {
      Lanes<T> held[panel];
#pragma GCC unroll 4
      for (int j = 0; j < panel; ++j) held[j] = top[column + j];
      for (int i = 0; i < visits; ++i) {
        const auto mask = masks[i];
        Lanes<T>* const other = others[i] + column;
#pragma GCC unroll 4
        for (int j = 0; j < panel; ++j) held[j].swap_where(mask, other[j]);
      }
#pragma GCC unroll 4
      for (int j = 0; j < panel; ++j) top[column + j] = held[j];
    }
    return hn::IfThenZeroElse(hn::Eq(winners, own), hn::SignBit(tag));
  }

  void eliminate_in_panel(int step, int end) {
    const Lanes<T>* const top = row(step);
    const Lanes<T> pivot = top[step];
    Lanes<T>* below = row(step + 1);
    for (int left = n_ - step - 1, pitch = pitch_; left > 0; --left, below += pitch) {
      const Lanes<T> multiplier = below[step] = below[step].multiplier(pivot);
#pragma GCC unroll 3
      for (int j = 1; j < panel; ++j) {
        if (step + j < end) below[step + j].add_product(multiplier, top[step + j]);
      }
    }
  }

  void update_right_of_panel(int first) {
    const int width = n_ - first;
    const int pitch = pitch_;
    Lanes<T>* const top = row(first) + first;
    for (int column = panel; column < width; ++column) {
#pragma GCC unroll 3
      for (int i = 1; i < panel; ++i) {
#pragma GCC unroll 3
        for (int k = 0; k < i; ++k) top[i * pitch + column].add_product(top[i * pitch + k], top[k * pitch + column]);
      }
    }
    for (int first_row = panel; first_row < width; first_row += rows_at_once) {  // spare rows follow the last
      Lanes<T>* const below = top + first_row * pitch;
      Lanes<T> multipliers[rows_at_once * panel];
#pragma GCC unroll 16
      for (int i = 0; i < rows_at_once * panel; ++i) multipliers[i] = below[i / panel * pitch + i % panel];
      for (int column = panel; column < width; ++column) {
        Lanes<T> pivot_rows[panel];
#pragma GCC unroll 4
        for (int k = 0; k < panel; ++k) pivot_rows[k] = top[k * pitch + column];
#pragma GCC unroll 4
        for (int i = 0; i < rows_at_once; ++i) {
          Lanes<T> entry = below[i * pitch + column];
#pragma GCC unroll 4
          for (int k = 0; k < panel; ++k) entry.add_product(multipliers[i * panel + k], pivot_rows[k]);
          below[i * pitch + column] = entry;
        }
      }
    }
  }

  const Batch<T>& batch_;
  int n_;
  int pitch_;
  std::vector<Lanes<T>> a_;
  /// Where each real number of a matrix goes.
  std::vector<Vec<Real>*> places_;
};

}  // namespace quinkit::determinant::cpu
