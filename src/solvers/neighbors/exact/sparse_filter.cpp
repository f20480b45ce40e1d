#include "solvers/neighbors/exact/filter.hpp"
#include "solvers/neighbors/hashing/bucket_key.hpp"
#include "solvers/neighbors/similarity.hpp"

namespace quinkit::neighbors {
namespace {

struct Posting {
  int query;
  float weight;
};

template <class F>
struct Slot {
  F feature;
  /// Among the postings; or for a popular feature, the number of its weights for all queries.
  int begin;
  /// 0 for a free slot, and -1 for a popular feature.
  int size;
};

template <class F>
struct FeatureTable {
  Slot<F>* slots;
  Word count;

  QUINKIT_PORTABLE Word home_of(F feature) const {
    return scaled_to(static_cast<Word>(feature * std::uint64_t{0x9e3779b97f4a7c15} >> 32), count);
  }
  QUINKIT_PORTABLE Slot<F>& slot_of(F feature) const {
    Word at = home_of(feature);
    while (slots[at].size != 0 && slots[at].feature != feature) at = at + 1 == count ? 0 : at + 1;
    return slots[at];
  }
};

template <class Typed>
struct ScanRows {
  static constexpr int most_waiting = 64;
  [[maybe_unused]] static constexpr int ahead = 16;

  Typed queries;
  Typed data;
  Index first;
  FeatureTable<typename Typed::Feature> table;
  const Posting* postings;
  const float* popular;
  MatchSink sink;
  Index entries;

  KOKKOS_FUNCTION void operator()(Index item, Warp warp, Scratch scratch) const {
    const Index row = first + item;
    const int size = data.size(row);
    if (size == 0) return;
    float* const sums = scratch.for_values<float>(round_up(sink.queries, 16) + Index{2} * most_waiting);
    warp.each(sink.queries, [&](int query) { sums[query] = -0.0F; });
    const int spare = static_cast<int>((1 - sink.threshold) * size) + 1;  // no match lacks more of its features
    const int prefix = spare + spare / 4 + 16 < size ? spare + spare / 4 + 16 : size;
    add_products(warp, row, 0, prefix, sums);
    if (prefix < size && settle_by_prefix(warp, row, sums, static_cast<float>(prefix - spare))) return;
    add_products(warp, row, prefix, size, sums);
    const Cutoffs cutoffs = sink.cutoffs;
    if constexpr (Typed::is_sets) {
      sink.sweep(
          warp,
          [&](int query) {
            return sums[query] > cutoffs.bases[query] + cutoffs.slopes[query] * static_cast<float>(size);
          },
          [&](int query) {
            const double score = jaccard(sums[query], queries.size(query), size);
            if (score > cutoffs.floors[query]) sink.add(query, row, score);
          });
    } else {
      const auto passes = [&](int query) {
        constexpr Word untouched = 0x80000000;  // any product that is added clears the sign, even one that cancels
        Word bits = 0;
        std::memcpy(&bits, &sums[query], sizeof bits);
        return static_cast<bool>(int{sums[query] > cutoffs.bases[query]} & int{bits != untouched});
      };
      sink.sweep(warp, passes, [&](int query) { sink.add(query, row, 0); });
    }
  }

  /// Passes on the queries that have the `least` of a row's first features that a match needs, if they are few enough
  /// to be scored one by one.
  KOKKOS_FUNCTION bool settle_by_prefix(Warp warp, Index row, const float* sums, float least) const {
    constexpr int few = 16;
    const auto passes = [&](int query) { return sums[query] >= least; };
    int count = 0;
    warp.each(sink.queries, [&](int query) { count += passes(query) ? 1 : 0; });
    count = warp.sum(count);
    if (count > 0 && count <= few) {
      sink.sweep(warp, passes, [&](int query) {
        const int size = data.size(row);
        const int own = queries.size(query);
        if (jaccard(own < size ? own : size, own, size) > sink.cutoffs.floors[query]) sink.add(query, row, 0);
      });
    }
    return count <= few;
  }

  KOKKOS_FUNCTION void add_products(Warp warp, Index row, int begin, int end, float* sums) const {
    const auto* const features = data.features_of(row);
    auto* const waiting = reinterpret_cast<Posting*>(sums + round_up(sink.queries, 16));
    int count = 0;
    [[maybe_unused]] const double scale = Typed::is_sets ? 1 : 1 / std::sqrt(data.squares[row]);
#ifndef __CUDA_ARCH__
    // Otherwise the row before has reached into this one.
    for (int at = 0; begin == 0 && sink.threshold > 0 && at < end && at < ahead; ++at)
      __builtin_prefetch(table.slots + table.home_of(features[at]));
#endif
    for (int at = begin + warp.lane; at - warp.lane < end; at += Warp::size) {
#ifndef __CUDA_ARCH__
      if (data.starts[row] + at + ahead < entries)
        __builtin_prefetch(table.slots + table.home_of(features[at + ahead]));
#endif
      Slot<typename Typed::Feature> slot{};
      float value = 1;
      if (at < end) {
        slot = table.slot_of(features[at]);
        if constexpr (!Typed::is_sets) value = static_cast<float>(data.values_of(row)[at] * scale);
      }
      for (int next = slot.begin; next < slot.begin + slot.size; ++next)
        warp.add(sums[postings[next].query], postings[next].weight * value);
      const int place = warp.append(slot.size < 0, count);
      if (slot.size < 0) waiting[place] = Posting{slot.begin, value};
      if (count <= most_waiting - Warp::size && at - warp.lane + Warp::size < end) continue;
      warp.sync();
      for (int next = 0; next < count; ++next) add_popular(warp, waiting[next], sums);
      count = 0;
    }
  }

  KOKKOS_FUNCTION void add_popular(Warp warp, Posting feature, float* __restrict sums) const {
    const float* __restrict const weights = popular + feature.query * round_up(sink.queries, 16);
    warp.each(sink.queries, [&](int query) { sums[query] += weights[query] * feature.weight; });
  }
};

template <class Typed>
class SparseFilter final : public Filter {
  using F = typename Typed::Feature;

 public:
  explicit SparseFilter(const Rows& queries) : queries_(queries) {
    std::vector<F> features(queries.entries());
    queries.features.copy_out(Range{0, queries.features.size()}, reinterpret_cast<char*>(features.data()));
    const std::vector<float> weights = unit_weights();
    std::vector<Slot<F>> slots(2 * features.size() + 1);
    const FeatureTable<F> table{slots.data(), static_cast<Word>(slots.size())};
    for (const F feature : features) {
      Slot<F>& slot = table.slot_of(feature);
      slot = Slot<F>{feature, 0, slot.size + 1};
    }
    int listed = 0;
    int populars = 0;
    for (Slot<F>& slot : slots) {
      if (slot.size > 1 && slot.size * popular_share >= queries.count()) {
        slot = Slot<F>{slot.feature, populars++, -1};
      } else {
        slot.begin = listed += slot.size;  // counted down as it is filled
      }
    }
    const Index pitch = round_up(queries.count(), 16);
    std::vector<Posting> postings(listed);
    std::vector<float> popular(populars * pitch, -0.0F);
    for (int query = 0; query < queries.count(); ++query) {
      for (Index at = queries.host_starts[query]; at < queries.host_starts[query + 1]; ++at) {
        Slot<F>& slot = table.slot_of(features[at]);
        if (slot.size < 0) popular[slot.begin * pitch + query] = weights[at];
        if (slot.size > 0) postings[--slot.begin] = Posting{query, weights[at]};
      }
    }
    slots_.assign(slots);
    postings_.assign(postings);
    popular_.assign(popular);
  }

  void run(const Rows& data, Range rows, const MatchSink& sink) override {
    const FeatureTable<F> table{slots_.data(), static_cast<Word>(slots_.size())};
    launcher_.run("quinkit::neighbors::scan_sparse", rows.size(),
                  ScratchSize{4 * round_up(sink.queries, 16) + Index{8} * ScanRows<Typed>::most_waiting},
                  ScanRows<Typed>{queries_.as(Typed()), data.as(Typed()), rows.begin, table, postings_.data(),
                                  popular_.data(), sink, data.entries()});
  }

 private:
  std::vector<float> unit_weights() const {
    std::vector<float> weights(queries_.entries(), 1);
    if constexpr (!Typed::is_sets) {
      std::vector<typename Typed::Value> values(weights.size());
      queries_.values.copy_out(Range{0, queries_.values.size()}, reinterpret_cast<char*>(values.data()));
      const std::vector<double> squares = queries_.squares.to_vector();
      for (Index query = 0; query < queries_.count(); ++query) {
        for (Index at = queries_.host_starts[query]; at < queries_.host_starts[query + 1]; ++at)
          weights[at] = static_cast<float>(values[at] / std::sqrt(squares[query]));
      }
    }
    return weights;
  }

  Rows queries_;
  DeviceArray<Slot<F>> slots_;
  DeviceArray<Posting> postings_;
  DeviceArray<float> popular_;
  WarpLauncher launcher_;
};

}  // namespace

std::unique_ptr<Filter> make_sparse_filter(const Rows& queries) {
  std::unique_ptr<Filter> filter;
  with_types(queries.layout, [&](auto types) {
    if constexpr (!decltype(types)::is_dense) filter = std::make_unique<SparseFilter<decltype(types)>>(queries);
  });
  return filter;
}

}  // namespace quinkit::neighbors
