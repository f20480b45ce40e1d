#include "io/sparse/weighting.hpp"

#include <cmath>
#include <numeric>

#include "core/fixed_point.hpp"
#include "core/threads.hpp"

namespace quinkit {

std::vector<FeatureCount> commonest(std::vector<FeatureCount> counts, Index most) {
  std::ranges::stable_sort(counts, std::greater(), &FeatureCount::count);
  counts.resize(std::min(std::ssize(counts), most));
  std::ranges::sort(counts, {}, &FeatureCount::feature);
  return counts;
}

void keep_features(const Communicator& comm, const Vocabulary& kept, Sparse& rows) {
  const Array numbers = kept.numbers_of(rows.features);
  const std::span<const std::int32_t> places = numbers.values<const std::int32_t>();
  const Index count = std::ranges::count_if(places, [](std::int32_t place) { return place >= 0; });
  const auto filtered = [&](const Array& all) {
    Array some = Array::in_rank_order(comm, all.element(), {count});
    with_features(all, [&](const auto* from) {  // values are moved as bits too
      auto* into = some.data<std::remove_cvref_t<decltype(*from)>>();
      for (Index at = 0; at < std::ssize(places); ++at) {
        if (places[at] >= 0) *into++ = from[at];
      }
    });
    return some;
  };
  rows.features = filtered(rows.features);
  rows.values = filtered(rows.values.value());
  rows.sizes = rows.sizes.copy();
  auto next = places.begin();
  for (Index& size : rows.sizes.values<Index>()) {
    const auto first = std::exchange(next, next + size);
    size = std::count_if(first, next, [](std::int32_t place) { return place >= 0; });
  }
}

double inverse_document_frequency(Index holders, Index rows) {
  return std::log(static_cast<double>(1 + rows) / static_cast<double>(1 + holders)) + 1;
}

void weigh_rows(const Vocabulary& known, const std::vector<double>& weights, Sparse& rows) {
  const Array numbers = known.numbers_of(rows.features);
  const std::span<Index> sizes = rows.sizes.values<Index>();
  const std::vector<Index> starts = starts_of(sizes);
  const Array& values = rows.values.value();
  with_real(values.element(), [&](auto zero) {
    using T = decltype(zero);
    for_each_block("quinkit::weigh_rows", std::ssize(sizes), 1024, [&](Range some, int) {
      for (Index row = some.begin; row < some.end; ++row) {
        T* const own = values.data<T>() + starts[row];
        double largest = 0;
        for (Index at = 0; at < sizes[row]; ++at) largest = std::max<double>(largest, std::abs(own[at]));
        const double scale = scale_below_one(largest);  // keeps the squares in range
        const auto weighted = [&](Index at) {
          const std::int32_t number = numbers.data<std::int32_t>()[starts[row] + at];
          return own[at] * scale * (number >= 0 ? weights[number] : weights.back());
        };
        double squares = 0;
        for (Index at = 0; at < sizes[row]; ++at) squares += weighted(at) * weighted(at);
        const double length = std::sqrt(squares);
        for (Index at = 0; length > 0 && at < sizes[row]; ++at) own[at] = static_cast<T>(weighted(at) / length);
      }
    });
  });
}

}  // namespace quinkit
