#pragma once

// The part of CMA-ES whose work grows with the population, which runs on the device.

#include <memory>

#include "solvers/evolve/domain.hpp"

namespace quinkit::evolve {

/// Over a generation, with each member's weight by its rank.
struct Moments {
  Fitness best;
  /// Of the standard normal vectors of the members whose weights are positive.
  std::vector<double> mean;
  /// Of the steps' outer products, or of their squares for a diagonal form. A negative weight is divided by its
  /// member's squared length, which keeps the covariance positive definite.
  std::vector<double> scatter;
};

/// A member's *step* is a standard normal vector times a factor of the covariance. All of it is over the free genes.
class Offspring {
 public:
  virtual ~Offspring() = default;
  /// An upper triangular matrix, or a diagonal.
  virtual void set_factor(const std::vector<double>& factor) = 0;
  /// Makes `mean + sizes · step`, folded into the bounds.
  virtual void draw(Index generation, const std::vector<double>& mean, const std::vector<double>& sizes,
                    const Trials& trials) = 0;
  virtual Moments moments(const Trials& trials) = 0;
};

std::unique_ptr<Offspring> make_offspring(const Domain& domain, const std::vector<double>& weights, bool is_diagonal,
                                          const RandomStream& random);

/// The share of a range, at each end, within which folding bends it.
inline constexpr double bent_share = 0.05;

/// Maps all numbers into a range: as they are in its middle, by parabolas near its ends and by mirrors beyond. A
/// minimum on a bound is then smooth, and needs no penalty.
QUINKIT_PORTABLE double folded(double x, double low, double high) {
  const double bend = bent_share * (high - low);
  if (x >= low + bend && x <= high - bend) return x;
  if (x < low - bend || x > high + bend) {
    const double period = 2 * (high - low + 2 * bend);
    const double turns = (x - (low - bend)) / period;
    x = low - bend + period * std::abs(turns - std::rint(turns));
  }
  const double above = (x - (low - bend)) / (2 * bend);
  const double below = (high + bend - x) / (2 * bend);
  return above < 1 ? low + bend * above * above : below < 1 ? high - bend * below * below : x;
}

inline double unfolded(double x, double low, double high) {
  const double bend = bent_share * (high - low);
  if (x < low + bend) return low - bend + 2 * bend * std::sqrt((x - low) / bend);
  return x > high - bend ? high + bend - 2 * bend * std::sqrt((high - x) / bend) : x;
}

}  // namespace quinkit::evolve
