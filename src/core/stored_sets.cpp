#include "core/stored_sets.hpp"

#include <numeric>

namespace quinkit {
namespace {

constexpr Index feature_bytes = sizeof(std::uint64_t);

}  // namespace

void StoredSets::start_run(OpenStore open) {
  std::shared_ptr<const ByteStore> store = is_in_memory_ ? open() : nullptr;
  is_in_memory_ = store && store->is_in_memory();
  runs_.push_back({count(), std::move(open), is_in_memory_ ? store : nullptr});
}

void StoredSets::add(std::span<const SetPlace> places) {
  places_.insert(places_.end(), places.begin(), places.end());
  for (const SetPlace place : places) entries_ += place.size;
  runs_.back().end = count();
}

void StoredSets::read(std::span<const std::int32_t> rows, std::uint64_t* into) const {
  std::shared_ptr<const ByteStore> store;
  Range in_store;
  for (std::size_t at = 0; at < rows.size();) {
    if (!in_store.contains(rows[at])) {
      const auto run = std::ranges::upper_bound(runs_, Index{rows[at]}, {}, &Run::end);
      in_store = {run == runs_.begin() ? 0 : run[-1].end, run->end};
      store = run->open();
    }
    const Index first = places_[rows[at]].start;
    Index end = first;
    for (; at < rows.size() && in_store.contains(rows[at]) && static_cast<Index>(places_[rows[at]].start) == end; ++at)
      end += size(rows[at]);
    store->read({feature_bytes * first, feature_bytes * end}, into);
    into += end - first;
  }
}

std::vector<std::uint64_t> StoredSets::read(Range rows) const {
  std::vector<std::int32_t> which(rows.size());
  std::iota(which.begin(), which.end(), rows.begin);
  Index count = 0;
  for (const Index row : which) count += size(row);
  std::vector<std::uint64_t> words(count);
  read(which, words.data());
  return words;
}

std::span<const std::uint64_t> StoredSets::view(Index row, std::vector<std::uint64_t>& spare) const {
  const ByteStore& store = *std::ranges::upper_bound(runs_, row, {}, &Run::end)->held;
  const Index first = places_[row].start;
  const void* const found = store.find({feature_bytes * first, feature_bytes * (first + size(row))});
  if (found == nullptr) return spare = read({row, row + 1});
  return {static_cast<const std::uint64_t*>(found), places_[row].size};
}

}  // namespace quinkit
