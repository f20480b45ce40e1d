#include <quinkit/neighbors.hpp>

#include "core/option_range.hpp"
#include "core/shingles.hpp"
#include "core/threads.hpp"

namespace quinkit::neighbors {

SparseRows shingle(std::span<const std::string> documents, Shingling shingling) {
  OptionRange{"length", 1}.check(shingling.length);
  constexpr Index block = 256;
  const Index count = std::ssize(documents);
  std::vector<RowBatch> batches(divide_up(count, block));
  for_each_block("quinkit::neighbors::shingle", count, block, [&](Range some, int) {
    Shingler shingler(shingling);
    ParsedRow row;
    for (Index at = some.begin; at < some.end; ++at) {
      try {
        shingler.parse(documents[at], row.features);
      } catch (const RowFault&) {
        refuse("document {}: is not UTF-8 text", at);
      }
      batches[some.begin / block].add(row, false);
    }
  });

  Index entries = 0;
  for (const RowBatch& batch : batches) entries += batch.entries();
  Values<Index> sizes(count);
  Values<std::uint64_t> features(entries);
  Index* next_size = sizes.data();
  std::uint64_t* next_feature = features.data();
  for (RowBatch& batch : batches) {
    next_size = std::ranges::copy(batch.sizes, next_size).out;
    next_feature = std::ranges::copy(batch.features, next_feature).out;
    batch = {};
  }
  return {View<Index>(std::move(sizes), count, 1), View<std::uint64_t>(std::move(features), entries, 1)};
}

}  // namespace quinkit::neighbors
