#pragma once

#include "solvers/kmeans/extent.hpp"

namespace quinkit::kmeans {

/// The sum of the rows' squared distances from their mean, in which weights have no part.
struct Scatter {
  std::vector<double> mean;
  double plain = 0;
  double weighted = 0;
};

/// Other work that has all rows in hand once, and shows each block to a visitor.
template <class T>
using SharedPass = std::function<void(const typename Rows<T>::Visit&)>;

/// Runs `pass`, which spares streamed rows a reading. Collective.
template <class T>
Scatter measure_scatter(const Rows<T>& rows, const Extent& extent, const SharedPass<T>& pass);

}  // namespace quinkit::kmeans
