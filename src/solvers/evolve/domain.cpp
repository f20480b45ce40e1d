#include "solvers/evolve/domain.hpp"

#include "core/draws.hpp"

namespace quinkit::evolve {

Domain::Domain(std::vector<Gene> parameters) : genes(std::move(parameters)) {
  for (const Gene& gene : genes) {
    const bool is_free = gene.low < gene.high;
    const double margin = gene.is_integer && is_free ? 0.5 : 0;
    if (is_free) free.push_back(static_cast<int>(low.size()));
    if (is_free && !gene.is_integer) reals.push_back(free.back());
    low.push_back(encoded(gene, gene.low - margin));
    high.push_back(encoded(gene, gene.high + margin));
  }
}

std::vector<double> Domain::decode(std::vector<double> rows) const {
  for (Index at = 0; at < std::ssize(rows); ++at) rows[at] = decoded(genes[at % size()], rows[at]);
  return rows;
}

std::vector<double> Domain::latin_hypercube(const RandomStream& random, Index count, std::span<const double> initial,
                                            bool by_magnitude) const {
  std::vector<double> rows(count * size());
  for (int j = 0; j < size(); ++j) {
    const double ratio = high[j] / low[j];
    const bool is_wide = by_magnitude && !genes[j].is_logarithmic && std::isnormal(ratio) && ratio > 0;
    const std::uint64_t salt = random.bits(count, j)[0];
    for (Index row = 0; row < count; ++row) {
      const double share =
          (static_cast<double>(shuffled(row, count, salt)) + random.uniforms(row, j)[0]) / static_cast<double>(count);
      rows[row * size() + j] = clamped(j, is_wide ? low[j] * std::pow(ratio, share) : low[j] + width(j) * share);
    }
  }
  for (Index at = 0; at < std::ssize(initial); ++at) rows[at] = encoded(genes[at % size()], initial[at]);
  return rows;
}

}  // namespace quinkit::evolve
