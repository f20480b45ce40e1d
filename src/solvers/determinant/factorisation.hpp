#pragma once

#include <memory>

#include "solvers/determinant/panel.hpp"
#include "solvers/determinant/pivot_product.hpp"
#include "solvers/determinant/tiling.hpp"

namespace quinkit::determinant {

/// How far an elimination has come. With the trailing matrix, it is the whole state.
struct Elimination {
  Index done = 0;
  PivotProduct product;
  std::vector<double> pivot_sizes;
};

/// Cholesky met a pivot that is not positive.
struct NotPositive {
  Index pivot;
};

/// Right-looking blocked elimination with look-ahead. It keeps neither L nor U: finished columns are never swapped,
/// and factored panels are never written back.
class Factorisation {
 public:
  virtual ~Factorisation() = default;
  /// Eliminates the next panel. A zero pivot ends the elimination, and NotPositive is thrown on all ranks. Collective.
  virtual void step(Elimination& state) = 0;
};

/// `tiles` is this rank's part, in the device's memory. Only the first `order` rows give pivots; any further one is a
/// border, which ends as its Schur complement. Cholesky adds the squares of L's entries in the rows below the square to
/// `squares`, which is on the device and has a value for each of this rank's rows. Collective.
template <class T>
std::unique_ptr<Factorisation> make_factorisation(const Communicator& comm, const Tiling& tiling, Method method,
                                                  Index order, T* tiles, double* squares);

}  // namespace quinkit::determinant
