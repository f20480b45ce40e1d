#pragma once

// The triangle bound of the kernels for narrow rows. A row's margin is how much nearer its own centroid is than any
// other, less all that rounding could hide. While the centroids' moves have not used it up, its label stands.

#include <algorithm>
#include <limits>
#include <vector>

#include "solvers/kmeans/distance.hpp"

namespace quinkit::kmeans {

/// Well above the relative error of a defined distance of up to `distance_lanes` columns.
template <class T>
inline constexpr T margin_slack = 32 * std::numeric_limits<T>::epsilon();
/// Well above the square root of what underflow can take from one.
template <class T>
inline constexpr T margin_floor = static_cast<T>(std::is_same_v<T, float> ? 0x1p-60 : 0x1p-500);

template <class T>
QUINKIT_PORTABLE T margin_of(T best_squared, T second_squared) {
  return (1 - margin_slack<T>)*std::sqrt(second_squared) - (1 + margin_slack<T>)*std::sqrt(best_squared) -
         margin_floor<T>;
}

template <class T>
QUINKIT_PORTABLE T margin_after(T margin, T loss) {
  return (margin - loss) * (1 - margin_slack<T>);
}

/// For each centroid, the most that its rows' margins can have lost: its own move plus the largest of the others'.
template <class T>
std::vector<T> margin_losses(const std::vector<T>& before, const std::vector<T>& after, Index columns) {
  std::vector<T> losses;
  T largest = 0;
  T second = 0;
  for (Index first = 0; first < std::ssize(after); first += columns) {
    const T move =
        (1 + 2 * margin_slack<T>)*std::sqrt(squared_distance(&before[first], &after[first], columns)) + margin_floor<T>;
    losses.push_back(move);
    second = std::max(second, std::min(largest, move));
    largest = std::max(largest, move);
  }
  for (T& loss : losses) loss += loss == largest ? second : largest;
  return losses;
}

}  // namespace quinkit::kmeans
