#include <atomic>
#include <numeric>
#include <utility>

#include "core/threads.hpp"
#include "solvers/bandit/cpu/kernels.hpp"

namespace quinkit::bandit::cpu {
namespace {

constexpr Index tile = 64;

/// `values` has a row of `tile` for each value, so that the observations lie across the lanes.
[[gnu::noinline]] void add_tile(const Terms& terms, const double* __restrict values, Index count,
                                Index* __restrict limbs) {
  const FixedPoint format = terms.format;
  for (const Term term : terms.each) {
    Index high = 0;
    Index low = 0;
    for (Index at = 0; at < count; ++at)
      format.add_two_limbs(values[term.left * tile + at] * values[term.right * tile + at] * term.scale, high, low);
    *limbs++ += high;
    *limbs++ += low;
  }
}

}  // namespace

template <class T>
void add_terms(const Scoring<T>& job, const Terms& terms, const Observations& seen, Index* limbs) {
  std::vector<Index> starts(terms.groups + 1);
  for (const Observations::Item& item : seen.items) ++starts[item.group];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<Index> order(seen.items.size());
  for (Index at = std::ssize(order); at-- > 0;) order[--starts[seen.items[at].group]] = at;

  const Index width = terms.limbs_per_group();
  const Index block = std::max(4 * tile, (1 << 17) / width);
  for_each_block("quinkit::bandit::add_terms", std::ssize(order), block, [&](Range some, int) {
    std::vector<double> values((job.features + terms.rewards) * tile);
    std::vector<Index> sums(width);
    for (Index first = some.begin; first < some.end;) {
      const Action group = seen.items[order[first]].group;
      const Index end = std::min(some.end, starts[group + 1]);
      const Index count = std::min(tile, end - first);
      for (Index at = 0; at < round_up(count, 8); ++at) {  // zeros fill the last vector
        const Index item = order[first + std::min(at, count - 1)];
        for (int j = 0; j < job.features; ++j)
          values[j * tile + at] = at < count ? job.feature(seen.items[item].row, j) : 0;
        for (Index r = 0; r < terms.rewards; ++r)
          values[(job.features + r) * tile + at] = seen.rewards[item * terms.rewards + r];
      }
      add_tile(terms, values.data(), round_up(count, 8), sums.data());
      if ((first += count) < end) continue;
      for (Index at = 0; at < width; ++at) std::atomic_ref(limbs[group * width + at]) += std::exchange(sums[at], 0);
    }
  });
}

template void add_terms(const Scoring<float>&, const Terms&, const Observations&, Index*);
template void add_terms(const Scoring<double>&, const Terms&, const Observations&, Index*);

}  // namespace quinkit::bandit::cpu
