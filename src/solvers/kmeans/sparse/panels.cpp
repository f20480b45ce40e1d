#include "solvers/kmeans/sparse/panels.hpp"

namespace quinkit::kmeans::sparse {
namespace {

/// The lanes only load; the first adds up in order. The host takes several centres abreast, as each sum is a chain.
template <class T>
struct MeasureCentres {
  static constexpr int abreast = is_host<Device> ? 8 : 1;
  LocalRows<T> centres;
  double* squares;

  KOKKOS_FUNCTION void operator()(Index item, Warp warp, Scratch /*scratch*/) const {
    const Index slot = item * abreast;
    const T* values[abreast];
    for (int i = 0; i < abreast; ++i)
      values[i] = centres.values + (slot + i < centres.rows ? slot + i : 0) * centres.columns;
    double sums[abreast] = {};
    for (Index first = 0; slot < centres.rows && first < centres.columns; first += Warp::size) {
      const Index column = first + warp.lane;
      for (int i = 0; i < abreast; ++i) {
        const T own = column < centres.columns ? values[i][column] : 0;
        for (int lane = 0; lane < Warp::size; ++lane) sums[i] = add_square<double>(sums[i], warp.across(own, lane), 0);
      }
    }
    for (int i = 0; i < abreast && warp.lane == 0; ++i)
      squares[slot + i] = slot + i < centres.rows ? sums[i] : INFINITY;
  }
};

/// An item is a tile of a few centroids by some features.
template <class T, class Value>
struct PackTile {
  static constexpr Index height = 8;
  static constexpr Index tile_features = is_host<Device> ? 256 : 4;
  LocalRows<T> centres;
  const double* squares;
  Index slots;
  Index widest;
  Value* panels;

  KOKKOS_FUNCTION void operator()(Index item) const {
    const Index first = item % (slots / height) * height;
    const Index panel_first = first / widest * widest;
    const Index width = slots - panel_first < widest ? slots - panel_first : widest;
    const T* from[height];
    double stretch[height];
    for (Index i = 0; i < height; ++i) {
      const bool is_used = first + i < centres.rows;
      from[i] = centres.values + (is_used ? first + i : 0) * centres.columns;
      stretch[i] = !is_used ? 0 : std::is_integral_v<Value> ? common_length / length_above(squares[first + i]) : 1;
    }
    const Index begin = item / (slots / height) * tile_features;
    for (Index feature = begin; feature < begin + tile_features && feature < centres.columns; ++feature) {
      Value* const into = panels + panel_first * centres.columns + feature * width + first - panel_first;
      for (Index i = 0; i < height; ++i) {
        if constexpr (std::is_integral_v<Value>) {
          into[i] = quantize(from[i][feature], stretch[i]);
        } else {
          into[i] = from[i][feature] * static_cast<T>(stretch[i]);
        }
      }
    }
  }
};

}  // namespace

template <class T>
void measure_centres(LocalRows<T> centres, DeviceArray<double>& squares) {
  squares.resize(round_up(centres.rows, panel_step<std::int16_t>));
  WarpLauncher().run("quinkit::kmeans::centroid_squares", squares.size() / MeasureCentres<T>::abreast, ScratchSize(),
                     MeasureCentres<T>{centres, squares.data()});
}

template <class Value>
template <class T>
void Panels<Value>::pack(LocalRows<T> centres, const double* squares) {
  using Tile = PackTile<T, Value>;
  slots_ = round_up(centres.rows, panel_step<Value>);
  columns_ = centres.columns;
  squares_ = squares;
  values_.resize(slots_ * columns_);
  Kokkos::parallel_for("quinkit::kmeans::pack_centroids",
                       Loop(0, slots_ / Tile::height * divide_up(columns_, Tile::tile_features)),
                       Tile{centres, squares, slots_, widest_, values_.data()});
}

#define QUINKIT_INSTANTIATE(T)                                       \
  template void measure_centres(LocalRows<T>, DeviceArray<double>&); \
  template void Panels<T>::pack(LocalRows<T>, const double*);        \
  template void Panels<std::int16_t>::pack(LocalRows<T>, const double*);
QUINKIT_INSTANTIATE(float)
QUINKIT_INSTANTIATE(double)
#undef QUINKIT_INSTANTIATE

}  // namespace quinkit::kmeans::sparse
