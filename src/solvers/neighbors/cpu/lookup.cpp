#include "core/simd.hpp"
#include "solvers/neighbors/cpu/kernels.hpp"

namespace quinkit::neighbors::cpu {
namespace {

/// A slot's few keys are compared at once, which spares the search its unpredictable branches.
Bucket find_in_slot(const Table& table, BucketKey key, Word begin, Word end) {
  const Tag<Word> words;
  if (end - begin > lanes<Word>) return table.find(key);
  const auto found =
      hn::And(hn::Eq(hn::LoadU(words, table.keys + begin), hn::Set(words, key)), hn::FirstN(words, end - begin));
  const auto size = static_cast<Index>(hn::CountTrue(words, found));
  const auto before =
      hn::And(hn::Lt(hn::LoadU(words, table.keys + begin), hn::Set(words, key)), hn::FirstN(words, end - begin));
  return {table.members + begin + hn::CountTrue(words, before), size};
}

}  // namespace

void fill_directory(Table table, Index size, Word* directory) {
  for_each_block("quinkit::neighbors::fill_directory", Index{table.slots} + 1, 1 << 12, [&](Range slots, int) {
    const auto first_in = [&](Index slot) {
      const auto is_before = [&](BucketKey key) { return table.slot_of(key) < slot; };
      return std::partition_point(table.keys, table.keys + size, is_before) - table.keys;
    };
    const Range entries{first_in(slots.begin), first_in(slots.end)};
    std::fill(directory + slots.begin, directory + slots.end, entries.end);
    for (Index at = entries.end; at-- > entries.begin;) directory[table.slot_of(table.keys[at])] = at;
    for (Index slot = slots.end - 1; slot > slots.begin; --slot)
      directory[slot - 1] = std::min(directory[slot - 1], directory[slot]);
  });
}

void find(const Table* tables, const DeviceArray<Request>& all, Bucket* buckets) {
  const Request* const requests = all.data();
  for_each_block("quinkit::neighbors::find", all.size(), 1 << 12, [&](Range some, int) {
    // Each lookup misses the cache twice, so both loads are started well before they are needed.
    constexpr Index ahead = 16;
    const auto slot_for = [&](Index at) {
      const Table& table = tables[requests[at].table];
      return table.directory + table.slot_of(requests[at].key);
    };
    for (Index at = some.begin; at < some.end; ++at) {
      if (at + 2 * ahead < some.end) __builtin_prefetch(slot_for(at + 2 * ahead));
      if (at + ahead < some.end) {
        const BucketKey* const keys = tables[requests[at + ahead].table].keys + *slot_for(at + ahead);
        __builtin_prefetch(keys);
        __builtin_prefetch(keys + lanes<Word> - 1);
      }
      const Word* const slot = slot_for(at);
      buckets[at] = find_in_slot(tables[requests[at].table], requests[at].key, slot[0], slot[1]);
    }
  });
}

void pack_members(const DeviceArray<Bucket>& all, const Index* starts, Row* packed) {
  const Bucket* const buckets = all.data();
  for_each_block("quinkit::neighbors::pack_members", all.size(), 1 << 12, [&](Range some, int) {
    constexpr Index ahead = 16;
    constexpr Index width = lanes<Row>;
    const Tag<Row> rows;
    const Index end = starts[some.end];
    for (Index at = some.begin; at < some.end && starts[at] < end; ++at) {
      if (at + ahead < some.end && starts[at + ahead] < starts[at + ahead + 1]) {
        __builtin_prefetch(buckets[at + ahead].members);
        __builtin_prefetch(buckets[at + ahead].members + width);
      }
      const Index size = starts[at + 1] - starts[at];
      if (starts[at + 1] + width > end) {  // a whole vector would reach into another thread's block
        std::copy_n(buckets[at].members, size, packed + starts[at]);
        continue;
      }
      for (Index done = 0; done < size; done += width)
        hn::StoreU(hn::LoadU(rows, buckets[at].members + done), rows, packed + starts[at] + done);
    }
  });
}

}  // namespace quinkit::neighbors::cpu
