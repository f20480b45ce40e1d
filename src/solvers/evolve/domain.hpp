#pragma once

// Genes are searched as real numbers. A logarithmic one is searched by its logarithm, and an integer in a range half a
// unit wider at each end, so that all its values are equally likely.

#include <algorithm>
#include <span>

#include "core/random.hpp"
#include "solvers/evolve/plan.hpp"

namespace quinkit::evolve {

/// The value that the objective sees.
QUINKIT_PORTABLE double decoded(const Gene& gene, double searched) {
  double value = gene.is_logarithmic ? std::exp(searched) : searched;
  if (gene.is_integer) value = std::rint(value) + 0.0;
  return value < gene.low ? gene.low : value > gene.high ? gene.high : value;
}

inline double encoded(const Gene& gene, double value) { return gene.is_logarithmic ? std::log(value) : value; }

/// The ranges that are searched.
struct Domain {
  explicit Domain(std::vector<Gene> parameters);

  Index size() const { return std::ssize(genes); }
  double width(int gene) const { return high[gene] - low[gene]; }
  double clamped(int gene, double value) const { return std::clamp(value, low[gene], high[gene]); }
  /// Whether going down this slope would leave the range at once.
  bool is_blocked(int gene, double value, double slope) const {
    return slope > 0 ? value <= low[gene] : value >= high[gene];
  }
  /// Candidates, one after another, as the objective sees them.
  std::vector<double> decode(std::vector<double> rows) const;

  /// `count` candidates, of which each gene has one in each of so many equal ranges, but with `initial` in the first
  /// places. With `by_magnitude`, a range that spans magnitudes is divided by its logarithm.
  std::vector<double> latin_hypercube(const RandomStream& random, Index count, std::span<const double> initial,
                                      bool by_magnitude = false) const;

  std::vector<Gene> genes;
  std::vector<double> low;
  std::vector<double> high;
  /// The genes that are not fixed, and those of them that are not integers.
  std::vector<int> free;
  std::vector<int> reals;
};

}  // namespace quinkit::evolve
