#include <hwy/contrib/sort/vqsort.h>

#include <utility>

#include "core/simd.hpp"
#include "solvers/neighbors/cpu/kernels.hpp"

namespace quinkit::neighbors::cpu {
namespace {

using Count = std::uint16_t;
/// Up to this many rows, each has a counter; they stay in the second-level cache.
constexpr Index most_counters = Index{1} << 18;

/// One thread's memory. Counters and slots are all zero between queries.
struct Counter {
  const Collisions& job;
  Row* members;
  Tally* tallies;
  Tally* slots;

  static Index pitch_for(const Collisions& job) { return round_up(job.most_members + 32, 16); }
  static Index slots_for(const Collisions& job) {
    return job.rows <= most_counters ? round_up(job.rows, 32) / 4 : power_of_two_above(4 * job.most_members + 8);
  }

  /// Copies whole vectors, so that a short bucket costs no branch.
  Index gather(const Bucket* buckets) const {
    const Tag<Row> rows;
    Index size = 0;
    for (int at = 0; at < job.block.width; ++at) {
      const Bucket bucket = buckets[at];
      hn::StoreU(hn::LoadU(rows, bucket.members), rows, members + size);
      for (Index done = lanes<Row>; done < bucket.size; done += lanes<Row>)
        hn::StoreU(hn::LoadU(rows, bucket.members + done), rows, members + size + done);
      size += bucket.size;
    }
    return size;
  }

  Index count_directly(Index size, Row self) const {
    auto* const counts = reinterpret_cast<Count*>(slots);
    if (self != no_row) counts[self] = 1;  // so that it is never new
    Index distinct = 0;
    for (Index at = 0; at < size; ++at) {
      const Row row = members[at];
      members[distinct] = row;
      distinct += counts[row]++ == 0 ? 1 : 0;
    }
    for (Index at = 0; at < distinct; ++at)
      tallies[at] = Tally{std::exchange(counts[members[at]], 0)} << 32 | ~Word(members[at]);
    if (self != no_row) counts[self] = 0;
    return distinct;
  }

  Index count_by_hash(Index size, Row self) const {
    const auto used = static_cast<Word>(power_of_two_above(4 * size));
    Index distinct = 0;
    for (Index at = 0; at < size; ++at) {
      const Word mark = ~Word(members[at]);
      Word slot = scaled_to(members[at] * first_factor, used);
      while (std::min(static_cast<Word>(slots[slot]), static_cast<Word>(slots[slot]) ^ mark) != 0)
        slot = (slot + 1) & (used - 1);
      members[distinct] = static_cast<Row>(slot);
      distinct += slots[slot] == 0 ? 1 : 0;
      slots[slot] = (slots[slot] + (Tally{1} << 32)) | mark;
    }
    Index kept = 0;
    for (Index at = 0; at < distinct; ++at) {
      tallies[kept] = std::exchange(slots[members[at]], 0);
      kept += static_cast<Word>(tallies[kept]) != ~Word(self) ? 1 : 0;
    }
    return kept;
  }

  /// Drops those whose count is too low for a place, which leaves little to sort.
  Index drop_rare(Index distinct) const {
    const Tag<Tally> wide;
    const auto reaching = [&](Tally bound) {
      Index reached = 0;
      for (Index at = 0; at < distinct; ++at) reached += tallies[at] >= bound ? 1 : 0;
      return reached;
    };
    Tally count = 1;
    Tally step = 1;
    for (; reaching((count + step) << 32) >= job.keep; step *= 2) count += step;
    for (step /= 2; step > 0; step /= 2) count += reaching((count + step) << 32) >= job.keep ? step : 0;
    Index kept = 0;
    for (Index at = 0; at < distinct; at += lanes<Tally>) {
      const auto some = hn::LoadU(wide, tallies + at);
      const auto stays = hn::And(hn::Gt(some, hn::Set(wide, count << 32)), hn::FirstN(wide, distinct - at));
      hn::StoreU(hn::Compress(some, stays), wide, tallies + kept);
      kept += static_cast<Index>(hn::CountTrue(wide, stays));
    }
    return kept;
  }

  void operator()(Index item) const {
    const Index size = gather(job.buckets + item * job.block.width);
    Index distinct =
        job.rows <= most_counters ? count_directly(size, job.self_of(item)) : count_by_hash(size, job.self_of(item));
    if (distinct > std::max(job.keep, 32)) distinct = drop_rare(distinct);
    thread_local const hwy::Sorter sort;
    sort(tallies, distinct, hwy::SortDescending());
    const auto kept = static_cast<int>(std::min<Index>(distinct, job.keep));
    std::transform(tallies, tallies + kept, job.matches + item * job.keep, match_of);
    job.lists[item] = {item * job.keep, kept, job.block.rows[item]};
  }
};

}  // namespace

void count_collisions(const Collisions& job, DeviceArray<char>& scratch) {
  const Index pitch = Counter::pitch_for(job);
  const Index slot_bytes = 8 * Counter::slots_for(job);
  const Index bytes = slot_bytes + 12 * pitch;
  if (scratch.size() != thread_count() * bytes) {
    scratch.resize(thread_count() * bytes);
    for (int thread = 0; thread < thread_count(); ++thread) std::fill_n(scratch.data() + thread * bytes, slot_bytes, 0);
  }
  for_each_block("quinkit::neighbors::count_collisions", job.block.count, divide_up(2048, job.block.width),
                 [&](Range items, int thread) {
                   char* const mine = scratch.data() + thread * bytes;
                   const Counter count{job, reinterpret_cast<Row*>(mine + slot_bytes + 8 * pitch),
                                       reinterpret_cast<Tally*>(mine + slot_bytes), reinterpret_cast<Tally*>(mine)};
                   for (Index item = items.begin; item < items.end; ++item) {
                     const Bucket* const next = job.buckets + (item + 1) * job.block.width;
                     for (int at = 0; item + 1 < items.end && at < job.block.width; ++at) {
                       __builtin_prefetch(next[at].members, 0, 2);
                       __builtin_prefetch(next[at].members + std::min<Index>(next[at].size, lanes<Row>), 0, 2);
                     }
                     count(item);
                   }
                 });
}

void keep_best(const Lists& lists, Index keep) {
  for_each_block("quinkit::neighbors::keep_best", lists.lists.size(), 64, [&](Range some, int) {
    for (List& list : std::span(lists.lists.data() + some.begin, some.size())) {
      const auto before = [](const Match& a, const Match& b) { return comes_before(a, b); };
      Match* const first = lists.matches.data() + list.begin;
      Match* last = first + std::min<Index>(keep, list.size);
      if (!std::is_sorted(first, first + list.size, before)) {
        std::nth_element(first, last, first + list.size, before);
        std::sort(first, last, before);
      }
      while (last > first && last[-1].score <= 0) --last;
      list.size = static_cast<int>(last - first);
    }
  });
}

}  // namespace quinkit::neighbors::cpu
