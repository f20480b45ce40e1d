#include "solvers/neighbors/hashing/shortlist.hpp"

#include "solvers/neighbors/cpu/kernels.hpp"

namespace quinkit::neighbors {
namespace {

QUINKIT_PORTABLE Index slots_for(Index members, Index rows) {
  const Index distinct = members < rows ? members : rows;
  return power_of_two_above(distinct + distinct / 3);
}

/// Counts in an open hash table that is sized for each query, so that most fit a GPU's shared memory.
struct CountCollisions {
  Collisions job;

  KOKKOS_FUNCTION void operator()(Index item, Warp warp, Scratch scratch) const {
    const Bucket* const buckets = job.buckets + item * job.block.width;
    Index members = 0;
    warp.each(job.block.width, [&](int at) { members += buckets[at].size; });
    members = warp.sum(members);
    const auto slots = static_cast<int>(slots_for(members, job.rows));
    Word* const table = scratch.for_values<Word>(Index{2} * slots);  // an inverted row and its count, in turn
    warp.each(2 * slots, [&](int at) { table[at] = 0; });

    int team = 1;  // lanes for each bucket
    while (team < Warp::size && team * Index{job.block.width} < members) team *= 2;
    const Row self = job.self_of(item);
    for (int at = warp.lane / team; at < job.block.width; at += Warp::size / team) {
      const Bucket bucket = buckets[at];
      for (Index member = warp.lane % team; member < bucket.size; member += team) {
        const Row row = bucket.members[member];
        if (row == self) continue;
        Index slot = scaled_to(row * first_factor, slots);
        while (warp.claim(table[2 * slot], ~Word(row)) != ~Word(row)) slot = (slot + 1) & (slots - 1);
        warp.add(table[2 * slot + 1], Word{1});
      }
    }
    warp.sync();

    const int distinct = close_gaps(warp, table, slots);
    const Tally least = distinct > job.keep ? least_kept(warp, table, distinct) : 0;
    int size = 0;
    for (int at = warp.lane; at - warp.lane < distinct; at += Warp::size) {
      const bool stays = at < distinct && tally_at(table, at) >= least;
      const int place = warp.append(stays, size);
      if (stays) job.matches[item * job.keep + place] = match_of(tally_at(table, at));
    }
    job.lists[item] = List{item * job.keep, size, job.block.rows[item]};
  }

  KOKKOS_FUNCTION static Tally tally_at(const Word* table, Index at) {
    return Tally{table[2 * at + 1]} << 32 | table[2 * at];
  }

  KOKKOS_FUNCTION static int close_gaps(Warp warp, Word* table, int slots) {
    int distinct = 0;
    for (int at = warp.lane; at - warp.lane < slots; at += Warp::size) {
      const Tally tally = at < slots ? tally_at(table, at) : 0;
      warp.sync();
      const Index place = warp.append(tally != 0, distinct);
      if (tally == 0) continue;
      table[2 * place] = static_cast<Word>(tally);
      table[2 * place + 1] = static_cast<Word>(tally >> 32);
    }
    warp.sync();
    return distinct;
  }

  /// By bisection, first of the counts and then of the rows. Tallies differ, so some bound leaves exactly `keep`.
  KOKKOS_FUNCTION Tally least_kept(Warp warp, const Word* table, int distinct) const {
    const auto first_row_bit = static_cast<Tally>(power_of_two_above(job.rows) / 2);
    const Tally always_set = ~Word{0} - (2 * first_row_bit - 1);
    Word top = 0;
    warp.each(distinct, [&](Index at) { top = table[2 * at + 1] > top ? table[2 * at + 1] : top; });
    Tally least = always_set;
    for (auto bit = static_cast<Tally>(power_of_two_above(warp.max(top))) << 31;;
         bit = bit == Tally{1} << 32 ? first_row_bit : bit / 2) {
      int reached = 0;
      warp.each(distinct, [&](int at) { reached += tally_at(table, at) >= (least | bit) ? 1 : 0; });
      reached = warp.sum(reached);
      if (reached >= job.keep) least |= bit;
      if (reached == job.keep || bit == 1) return least;
    }
  }
};

}  // namespace

void Shortlister::count(const Collisions& collisions) {
  if constexpr (is_host<Device>) {
    if (kernel_ == Kernel::tuned) return cpu::count_collisions(collisions, scratch_);
  }
  launcher_.run(
      "quinkit::neighbors::count_collisions", collisions.block.count,
      ScratchSize{8 * slots_for(collisions.most_members, collisions.rows), collisions.block.width <= 64 ? 4096 : 8192},
      CountCollisions{collisions});
}

}  // namespace quinkit::neighbors
