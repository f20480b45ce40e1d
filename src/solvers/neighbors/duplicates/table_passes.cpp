#include "solvers/neighbors/duplicates/table_passes.hpp"
#include "core/threads.hpp"

namespace quinkit::neighbors {
namespace {

struct Fingerprint {
  Layout layout;
  const Row* rows;
  const Index* starts;
  const Word* features;
  const Word* values;
  Word* prints;

  KOKKOS_FUNCTION void operator()(Index item, Warp warp, Scratch /*scratch*/) const {
    const Row row = rows[item];
    Word sum = 0;
    const auto add = [&](const Word* words, int width) {
      warp.each((starts[row + 1] - starts[row]) * width,
                [&](Index at) { sum += mix(words[starts[row] * width + at] ^ mix(static_cast<Word>(at))); });
    };
    add(features, layout.feature_bytes / 4);
    add(values, layout.value_bytes / 4);
    prints[item] = warp.sum(sum);
  }
};

std::vector<Word> fingerprints_of(const SharedRows& data, const std::vector<Row>& which) {
  const DeviceArray<Word> prints(std::ssize(which));
  data.for_each_block(which, [&](const Rows& rows, const std::vector<Row>& places, Range some) {
    const DeviceArray<Row> on_device(places);
    WarpLauncher().run("quinkit::neighbors::fingerprint", some.size(), {},
                       Fingerprint{rows.layout, on_device.data(), rows.starts.data(),
                                   reinterpret_cast<const Word*>(rows.features.data()),
                                   reinterpret_cast<const Word*>(rows.values.data()), prints.data() + some.begin});
  });
  return prints.to_vector();
}

}  // namespace

TablePasses::TablePasses(const SharedRows& data, const RowKeys& keys, const Hashing& hashing, const Groups& groups,
                         const std::vector<Row>& originals, Row first_new)
    : data_(data), keys_(keys), hashing_(hashing), groups_(groups), originals_(originals), first_new_(first_new) {}

void TablePasses::pair_equal_keys(const TakePairs& take, const Pause& pause) const {
  const Priorities order = Priorities::of_table(hashing_.seed, 0);
  const auto entry_of = [&](Index, Row at, const BucketKey* keys) {
    Word sum = static_cast<Word>(data_.size(at));
    for (Index table = 0; table < keys_.tables(); ++table) sum += mix(keys[table]);
    return order.entry(keys[0] == no_key ? no_key : key_from(sum), data_.first() + at);
  };
  SharedBuckets shared = TableBuckets(data_, keys_, {order}, entry_of, first_new_, pause).of(0);
  for (const Range bucket : shared.buckets)
    std::sort(shared.members.begin() + bucket.begin, shared.members.begin() + bucket.end);
  pair_with_leaders(data_.comm(), shared, groups_, take);
}

void TablePasses::sort_tables(const Pause& pause) {
  if (buckets_) return;
  std::vector<Priorities> orders(keys_.tables());
  for (Index table = 0; table < keys_.tables(); ++table) orders[table] = Priorities::of_table(hashing_.seed, table);
  const auto entry_of = [&, first = data_.first()](Index table, Row at, const BucketKey* keys) {
    return orders[table].entry(originals_[at] == first + at ? keys[table] : no_key, first + at);
  };
  buckets_.emplace(data_, keys_, orders, entry_of, first_new_, pause);
}

void TablePasses::join_with_leaders(Index table, const TakePairs& take) const {
  pair_with_leaders(data_.comm(), buckets_.value().of(table), groups_, take);
}

void TablePasses::join_the_rest(Index table, const TakePairs& take) {
  const Communicator& comm = data_.comm();
  const double most_pairs =
      static_cast<double>(std::max<Index>(data_.total(), 1 << 18) * hashing_.scheme.reservoir) / places_per_pair;
  OpenBuckets open = OpenBuckets::of(comm, buckets_.value().of(table), groups_, most_pairs);
  if (comm.any(!open.crowded.buckets.empty())) {
    join_the_most_alike(table, open.crowded, take);
    open = OpenBuckets::of(comm, buckets_.value().of(table), groups_, most_pairs);
  }
  pair_across_groups(comm, std::move(open.searchable), groups_, take);
  if (has_warned_ || !comm.any(!open.crowded.buckets.empty())) return;
  comm.warn(
      "a bucket holds too many rows that resemble each other to compare them all, so each is compared with those most "
      "like it; if the recall is too low, raise 'reservoir' or 'hashes'");
  has_warned_ = true;
}

void TablePasses::join_the_most_alike(Index table, const SharedBuckets& crowded, const TakePairs& take) const {
  // A byte of each of the next keys, and then a hash of the whole row, so that equal rows lie side by side.
  const auto place = [&](const std::vector<Row>& rows, std::vector<std::uint64_t>& places) {
    const std::vector<Word> fingerprints = fingerprints_of(data_, rows);
    std::vector<BucketKey> keys(keys_.tables());
    for (std::size_t at = 0; at < rows.size(); ++at) {
      keys_.read(rows[at], Range{0, keys_.tables()}, keys.data());
      for (Index next = 1; next <= 5; ++next)
        places[at] = places[at] << 8 | (keys[(table + next) % keys_.tables()] & 0xff);
      places[at] = places[at] << 24 | fingerprints[at] >> 8;
    }
  };
  pair_with_next(data_.comm(), crowded, data_.ask_about<std::uint64_t>(crowded.members, 1, place), groups_, take);
}

bool TablePasses::list_pairs(Index table, double most_candidates, const TakePairs& take) const {
  const Communicator& comm = data_.comm();
  const SharedBuckets parts = split_by_group(buckets_.value().of(table), groups_);
  Index candidates = 0;
  for (const Range part : parts.buckets) candidates += part.size() * (part.size() - 1) / 2;
  if (static_cast<double>(comm.total(candidates)) > most_candidates) return false;
  const auto earlier_keys = [&](const std::vector<Row>& rows, std::vector<BucketKey>& keys) {
    for_each_block("quinkit::neighbors::read_keys", std::ssize(rows), 4096, [&](Range some, int) {
      for (Index at = some.begin; at < some.end; ++at) keys_.read(rows[at], Range{0, table}, &keys[at * table]);
    });
  };
  bool wants_more = true;
  in_batches(comm, parts, [&](const SharedBuckets& some) {
    pair_for_the_first_time(comm, some, data_.ask_about<BucketKey>(some.members, table, earlier_keys), table,
                            [&](const std::vector<Edge>& edges) { return wants_more = take(edges); });
    return wants_more;
  });
  return true;
}

}  // namespace quinkit::neighbors
