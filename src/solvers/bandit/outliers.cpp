#include "solvers/bandit/outliers.hpp"

#include <cmath>
#include <numeric>

#include "core/threads.hpp"

namespace quinkit::bandit {
namespace {

/// The sums that are too coarse, as positions among a round's, and where each group's start.
struct Coarse {
  std::vector<Index> places;
  std::vector<Index> starts;
};

Coarse find_coarse(const Terms& terms, const RoundSums& sums) {
  const Index width = std::ssize(terms.each);
  // A sum this far above its resolution has all its digits. With billions of rows few are, though none is at fault.
  const double enough = std::min(0x1p53, 0x1p-24 * terms.format.scale_for(1) / terms.format.resolution(1));
  const double unit = terms.format.resolution(1);
  Coarse coarse{{}, std::vector<Index>(terms.groups + 1)};
  for (Index number = 0; number < std::ssize(sums.groups); ++number) {
    const Index group = sums.groups[number];
    const double least = enough * unit * std::sqrt(static_cast<double>(sums.counts[group]));
    for (Index at = 0; at < width; ++at) {
      const Term term = terms.each[at];
      const double sum = std::abs(sums.values[number * width + at]) * term.scale;
      if (sum >= least) continue;
      const double finest = terms.ranges[term.left].finest * terms.ranges[term.right].finest * term.scale;
      const bool has_no_terms = terms.ranges[term.left].finest == 0 || terms.ranges[term.right].finest == 0;
      if (has_no_terms || finest >= (sum == 0 ? 1 : enough) * unit) continue;
      coarse.places.push_back(number * width + at);
      ++coarse.starts[group + 1];
    }
  }
  std::partial_sum(coarse.starts.begin(), coarse.starts.end(), coarse.starts.begin());
  return coarse;
}

/// Calls `use(number, product, thread)` for every term of the coarse sums.
template <class T, class Use>
void for_each_product(const Scoring<T>& job, const Terms& terms, const Coarse& coarse, const Observations& seen,
                      const Use& use) {
  const Index block = divide_up(1 << 16, divide_up(std::ssize(coarse.places), terms.groups));
  std::vector<Term> chosen;
  chosen.reserve(coarse.places.size());
  for (const Index place : coarse.places) chosen.push_back(terms.each[place % std::ssize(terms.each)]);
  for_each_block("quinkit::bandit::coarse_sums", std::ssize(seen.items), block, [&](Range some, int thread) {
    for (Index item = some.begin; item < some.end; ++item) {
      const Observations::Item own = seen.items[item];
      for (Index number = coarse.starts[own.group]; number < coarse.starts[own.group + 1]; ++number) {
        const Term term = chosen[number];
        const double left = term.left < job.features ? job.feature(own.row, term.left)
                                                     : seen.rewards[item * terms.rewards + term.left - job.features];
        use(number, left * job.feature(own.row, term.right), thread);
      }
    }
  });
}

}  // namespace

template <class T>
void mend_coarse_sums(const Communicator& comm, const Scoring<T>& job, const Terms& terms,
                      const ForEachSlab& for_each_slab, RoundSums& sums) {
  const Coarse coarse = find_coarse(terms, sums);
  const Index count = std::ssize(coarse.places);
  if (count == 0) return;
  const Index pitch = count + 8;  // keeps threads off each other's cache lines
  const auto observations = static_cast<double>(std::accumulate(sums.counts.begin(), sums.counts.end(), Index{0}));
  const auto pass = [&](const auto& use) {
    comm.interruptibly(observations * static_cast<double>(count), [&] {
      for_each_slab([&](const Observations& seen) { for_each_product(job, terms, coarse, seen, use); });
    });
  };
  std::vector<double> scales(thread_count() * pitch);
  pass([&](Index number, double product, int thread) {
    double& largest = scales[thread * pitch + number];
    largest = std::max(largest, std::abs(product));
  });
  for (Index at = pitch; at < std::ssize(scales); ++at) scales[at % pitch] = std::max(scales[at % pitch], scales[at]);
  scales.resize(count);
  comm.max(scales);
  for (double& scale : scales) scale = terms.format.scale_for(scale);
  std::vector<Index> limbs(2 * pitch * thread_count());
  pass([&](Index number, double product, int thread) {
    Index* const own = &limbs[2 * (thread * pitch + number)];
    terms.format.add_two_limbs(product * scales[number], own[0], own[1]);
  });
  for (Index at = 2 * pitch; at < std::ssize(limbs); ++at) limbs[at % (2 * pitch)] += limbs[at];
  comm.sum(std::span(limbs.data(), 2 * count));
  for (Index number = 0; number < count; ++number)
    sums.values[coarse.places[number]] = terms.format.total(&limbs[2 * number], 2, 1, scales[number]).rounded();
}

template void mend_coarse_sums(const Communicator&, const Scoring<float>&, const Terms&, const ForEachSlab&,
                               RoundSums&);
template void mend_coarse_sums(const Communicator&, const Scoring<double>&, const Terms&, const ForEachSlab&,
                               RoundSums&);

}  // namespace quinkit::bandit
