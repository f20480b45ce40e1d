#include "core/exchange.hpp"
#include <cstring>

#include "core/traffic.hpp"

namespace quinkit {

Exchange::Exchange(const Communicator& comm, const std::vector<Index>& counts) : comm_(comm) {
  std::vector<int> narrow(counts.size());
  std::ranges::transform(counts, narrow.begin(), message_count);
  const Metered metered(comm, tree_depth(comm.size()), Index{sizeof(int)} * (comm.size() - 1));
  received_ = RankCounts(comm.size() > 1 ? comm.transport().exchange_counts(narrow) : narrow);
  sent_ = RankCounts(narrow);
}

void Exchange::move(const void* from, const RankCounts& out, void* into, const RankCounts& in,
                    Index record_bytes) const {
  if (record_bytes == 0) return;
  const int own = in.counts[comm_.rank()];
  if (comm_.size() == 1) {
    if (own > 0) std::memcpy(into, from, own * record_bytes);
    return;
  }
  const Metered metered(comm_, comm_.size() - std::ranges::count(in.counts, 0) - (own > 0 ? 1 : 0),
                        (in.offsets.back() - own) * record_bytes);
  comm_.transport().all_to_all(from, out, into, in, record_bytes);
}

void Exchange::send(const void* records, void* into, Index record_bytes) const {
  move(records, sent_, into, received_, record_bytes);
}

void Exchange::reply(const void* records, void* into, Index record_bytes) const {
  move(records, received_, into, sent_, record_bytes);
}

std::vector<Index> counts_for(const Communicator& comm, Range rows, Range wanted) {
  std::vector<Index> counts;
  for (const Range each : comm.gather_all(std::vector{wanted})) counts.push_back(overlap(each, rows).size());
  return counts;
}

}  // namespace quinkit
