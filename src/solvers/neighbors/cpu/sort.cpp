#include <hwy/contrib/sort/vqsort.h>

#include "solvers/neighbors/cpu/kernels.hpp"

namespace quinkit::neighbors::cpu {

void sort_runs(SortedTables& tables, Index reservoir) {
  for_each_block("quinkit::neighbors::sort", std::ssize(tables.runs), 1, [&](Range block, int) {
    Range& run = tables.runs[block.begin];
    Entry* const entries = tables.entries.data() + run.begin;
    thread_local const hwy::Sorter sort;
    sort(entries, run.size(), hwy::SortAscending());
    Index kept = 0;
    Index place = 0;
    BucketKey last = no_key;
    for (Index at = 0; at < run.size() && key_of(entries[at]) != no_key; ++at) {
      const Entry entry = entries[at];
      place = (place + 1) & -Index{key_of(entry) == last};
      last = key_of(entry);
      entries[kept] = entry;
      kept += place < reservoir ? 1 : 0;
    }
    run.end = run.begin + kept;
  });
}

}  // namespace quinkit::neighbors::cpu
