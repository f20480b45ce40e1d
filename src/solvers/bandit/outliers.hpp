#pragma once

// A round's sums take their scales from the largest values of all rows. One outlier can leave too few digits for the
// others, so such sums are found and made again, each at the scale of its own largest term.

#include "core/communicator.hpp"
#include "solvers/bandit/terms.hpp"

namespace quinkit::bandit {

/// Calls its argument with the observations of this rank's part of a round, a slab at a time.
using ForEachSlab = std::function<void(const std::function<void(const Observations&)>&)>;

/// A round's sums, `terms.each` for each of `groups` in turn. `counts` has every group's observations, over all ranks.
struct RoundSums {
  std::vector<Index> groups;
  std::vector<Index> counts;
  std::vector<double> values;
};

/// Makes the sums as accurate as float64 would. Collective, and interruptible.
template <class T>
void mend_coarse_sums(const Communicator& comm, const Scoring<T>& job, const Terms& terms,
                      const ForEachSlab& for_each_slab, RoundSums& sums);

}  // namespace quinkit::bandit
