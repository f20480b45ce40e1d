#pragma once

#include <cstring>
#include <vector>

#include "solvers/kmeans/cpu/quantizer.hpp"

namespace quinkit::kmeans::cpu {

/// Centroids a panel: two vectors' worth.
inline constexpr int panel_width = 2 * lanes<float>;
/// Rows that are multiplied with a panel at once, as far as the registers go.
inline constexpr int tile_height = vector_bytes == 64 ? 12 : 5;

/// The centroids, quantized and interleaved for the filter. A slot is a centroid's place in the panels.
template <class T>
class Panels {
 public:
  /// With `by_nearness`, centroids that lie close together get neighbouring slots, so that bounds on whole panels bite.
  void arrange(const T* centroids, Index count, Index columns, bool by_nearness);
  void pack(const T* centroids, Index columns, const Quantizer<T>& quantizer);

  Index count() const { return divide_up(std::ssize(labels_), panel_width); }
  Index centroids() const { return std::ssize(labels_); }
  Label label_in(Index slot) const { return labels_[slot]; }
  Index slot_of(Label label) const { return slots_[label]; }

  /// For each of `Height` quantized rows, the lower bounds on its squared distances to a panel's centroids, less the
  /// row's own term. Unused slots get infinity.
  template <int Height>
  HWY_INLINE void lower_bounds(Index panel, const std::int16_t* const* rows, const float* row_lengths,
                               float (*bounds)[panel_width]) const {
    const Tag<std::int32_t> integers;
    Vec<std::int32_t> left[Height];
    Vec<std::int32_t> right[Height];
    for (int r = 0; r < Height; ++r) left[r] = right[r] = hn::Set(integers, dot_error_);
    const std::int32_t* packed = packed_.data() + panel * pairs_ * panel_width;
    for (Index pair = 0; pair < pairs_; ++pair, packed += panel_width) {
      const auto left_centroids = hn::Load(integers, packed);
      const auto right_centroids = hn::Load(integers, packed + lanes<float>);
      HWY_UNROLL(16)
      for (int r = 0; r < Height; ++r) {
        std::int32_t two = 0;
        std::memcpy(&two, rows[r] + 2 * pair, sizeof two);
        const auto row = hn::Set(integers, two);
        left[r] = add_pair_products(left[r], row, left_centroids);
        right[r] = add_pair_products(right[r], row, right_centroids);
      }
    }
    const Tag<float> floats;
    const auto store = [&](Vec<std::int32_t> dots, int r, int first) {
      const Index slot = panel * panel_width + first;
      const auto cross = hn::Mul(hn::ConvertTo(floats, dots), hn::Load(floats, &dot_factors_[slot]));
      hn::Store(hn::NegMulAdd(cross, hn::Set(floats, row_lengths[r]), hn::Load(floats, &own_terms_[slot])), floats,
                bounds[r] + first);
    };
    HWY_UNROLL(16)
    for (int r = 0; r < Height; ++r) {
      store(left[r], r, 0);
      store(right[r], r, lanes<float>);
    }
  }

 private:
  std::vector<Label> labels_;
  std::vector<Index> slots_;
  Index pairs_ = 0;
  std::int32_t dot_error_ = 0;
  /// [panel, pair of columns, slot in the panel]
  Values<std::int32_t> packed_;
  Values<float> own_terms_;
  Values<float> dot_factors_;
};

}  // namespace quinkit::kmeans::cpu
