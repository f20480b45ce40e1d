#include "solvers/neighbors/cpu/kernels.hpp"
#include "solvers/neighbors/lists.hpp"

namespace quinkit::neighbors {
namespace {

struct KeepBest {
  List* lists;
  Match* all_matches;
  int keep;

  KOKKOS_FUNCTION void operator()(Index item, Warp warp, Scratch scratch) const {
    const int size = lists[item].size;
    Match* const stored = all_matches + lists[item].begin;
    Match* const matches = size * Index{sizeof(Match)} <= scratch.fast_bytes ? scratch.for_values<Match>(size) : stored;
    warp.each(size, [&](int at) { matches[at] = stored[at]; });
    // A bitonic network in which all comparisons point one way, so that the size need not be a power of two.
    for (int width = 2; width < 2 * size; width *= 2) {
      for (int stride = width / 2; stride > 0; stride /= 2) {
        const int partner_bits = stride == width / 2 ? width - 1 : stride;
        warp.each(size, [&](int at) {
          const int partner = at ^ partner_bits;
          if (partner < at || partner >= size || !comes_before(matches[partner], matches[at])) return;
          const Match better = matches[partner];
          matches[partner] = matches[at];
          matches[at] = better;
        });
      }
    }
    int kept = 0;
    warp.each(size < keep ? size : keep, [&](int at) {
      stored[at] = matches[at];
      kept += matches[at].score > 0 ? 1 : 0;
    });
    lists[item].size = warp.sum(kept);
  }
};

}  // namespace

void keep_best(const Lists& lists, Index keep, Kernel kernel) {
  if constexpr (is_host<Device>) {
    if (kernel == Kernel::tuned) return cpu::keep_best(lists, keep);
  }
  WarpLauncher().run("quinkit::neighbors::keep_best", lists.lists.size(), ScratchSize{4096},
                     KeepBest{lists.lists.data(), lists.matches.data(), static_cast<int>(keep)});
}

}  // namespace quinkit::neighbors
