#include "solvers/neighbors/matches/query_index.hpp"

#include <bit>
#include <numeric>

#include "core/hash.hpp"
#include "core/row_batch.hpp"

namespace quinkit::neighbors {
namespace {

/// One to one, and uniform in its high bits also for small numbers.
std::uint64_t key_of(std::uint64_t feature) { return feature * 0x9e3779b97f4a7c15; }

/// A set's distinct features, by open addressing.
class FeatureSet {
 public:
  void assign(std::span<const std::uint64_t> features) {
    const int bits = std::bit_width(3 * features.size());
    shift_ = 64 - bits;
    slots_.assign(std::size_t{1} << bits, 0);
    has_zero_ = false;
    size_ = 0;
    for (const std::uint64_t feature : features) {
      std::uint64_t& slot = slots_[slot_of(feature)];
      size_ += slot != feature ? 1 : 0;
      has_zero_ = has_zero_ || feature == 0;
      slot = feature;
    }
  }

  Index size() const { return size_ + (has_zero_ ? 1 : 0); }
  bool contains(std::uint64_t feature) const { return feature == 0 ? has_zero_ : slots_[slot_of(feature)] == feature; }

 private:
  std::size_t slot_of(std::uint64_t feature) const {
    std::size_t at = key_of(feature) >> shift_;
    while (slots_[at] != 0 && slots_[at] != feature) at = (at + 1) & (slots_.size() - 1);
    return at;
  }

  std::vector<std::uint64_t> slots_;
  int shift_ = 0;
  Index size_ = 0;
  bool has_zero_ = false;
};

}  // namespace

QueryIndex::QueryIndex(const Communicator& comm, const std::vector<Index>& sizes,
                       const std::vector<std::uint64_t>& features, Metric metric, double threshold)
    : metric_(metric), threshold_(threshold), features_(comm.gather_all(features)) {
  for (const Index size : comm.gather_all(sizes)) starts_.push_back(starts_.back() + size);
  comm.together([&] {
    choose_postings();
    const int bits = std::bit_width(postings_.size() | 64);
    directory_shift_ = 64 - bits;
    filter_shift_ = directory_shift_ - 5;
    directory_.resize((std::size_t{1} << bits) + 1);
    filter_.resize(std::size_t{1} << (bits - 1));
    for (const Posting& posting : postings_) {
      ++directory_[(posting.key >> directory_shift_) + 1];
      filter_[posting.key >> filter_shift_ >> 6] |= std::uint64_t{1} << (posting.key >> filter_shift_ & 63);
    }
    std::partial_sum(directory_.begin(), directory_.end(), directory_.begin());
  });
}

std::uint64_t QueryIndex::hash() const {
  const std::uint64_t seed = std::bit_cast<std::uint64_t>(threshold_) + static_cast<std::uint64_t>(metric_);
  return hash_bytes(features_.data(), 8 * features_.size(), hash_bytes(starts_.data(), 8 * starts_.size(), seed));
}

/// Jaccard's divisor is no smaller than the query, so this holds for it too.
Index QueryIndex::fewest_shared(Index size) const {
  auto shared = static_cast<Index>(threshold_ * static_cast<double>(size));
  while (shared > 1 && static_cast<double>(shared - 1) / static_cast<double>(size) >= threshold_) --shared;
  while (static_cast<double>(shared) / static_cast<double>(size) < threshold_) ++shared;
  return shared;
}

void QueryIndex::choose_postings() {
  // Features that share a counter seem commoner than they are, which costs only time.
  const int bits = std::bit_width(2 * features_.size() | 1);
  std::vector<std::uint32_t> holders(std::size_t{1} << bits);
  const auto holders_of = [&](std::uint64_t feature) -> std::uint32_t& {
    return holders[key_of(feature) >> (64 - bits)];
  };
  for (const std::uint64_t feature : features_) ++holders_of(feature);
  std::vector<std::pair<std::uint32_t, std::uint64_t>> ranked;
  for (Index query = 0; query < queries(); ++query) {
    ranked.clear();
    for (Index at = starts_[query]; at < starts_[query + 1]; ++at)
      ranked.emplace_back(holders_of(features_[at]), key_of(features_[at]));
    if (ranked.empty()) continue;
    const auto last = ranked.end() - fewest_shared(std::ssize(ranked));
    std::ranges::nth_element(ranked, last);
    for (auto entry = ranked.begin(); entry <= last; ++entry) postings_.push_back({entry->second, query});
  }
  std::ranges::sort(postings_, {}, &Posting::key);
}

std::vector<Index> QueryIndex::candidates_of(std::span<const std::uint64_t> features) const {
  thread_local std::vector<std::uint64_t> passed;
  passed.resize(std::max(passed.size(), features.size() + 1));
  std::size_t count = 0;
  for (const std::uint64_t feature : features) {
    const std::uint64_t bit = key_of(feature) >> filter_shift_;
    passed[count] = key_of(feature);
    count += filter_[bit >> 6] >> (bit & 63) & 1;
  }
  // A feature that a set repeats must not bring its postings again.
  std::vector<std::uint64_t> keys(passed.begin(), passed.begin() + static_cast<Index>(count));
  make_set(keys);
  std::vector<Index> candidates;
  for (const std::uint64_t key : keys) {
    for (Index at = directory_[key >> directory_shift_]; at < directory_[(key >> directory_shift_) + 1]; ++at) {
      if (postings_[at].key == key) candidates.push_back(postings_[at].query);
    }
  }
  sort_without_repeats(candidates);
  return candidates;
}

std::vector<QueryIndex::Match> QueryIndex::matches_of(std::span<const std::uint64_t> features) const {
  const std::vector<Index> candidates = candidates_of(features);
  std::vector<Match> matches;
  if (candidates.empty()) return matches;
  thread_local FeatureSet set;
  set.assign(features);
  for (const Index query : candidates) {
    const Index size = starts_[query + 1] - starts_[query];
    const Index fewest = fewest_shared(size);
    Index shared = size;
    for (Index at = starts_[query]; at < starts_[query + 1] && shared >= fewest; ++at)
      shared -= set.contains(features_[at]) ? 0 : 1;
    if (shared < fewest) continue;
    const Index whole = metric_ == Metric::containment ? size : size + set.size() - shared;
    const double score = static_cast<double>(shared) / static_cast<double>(whole);
    if (score >= threshold_) matches.push_back({query, score});
  }
  return matches;
}

}  // namespace quinkit::neighbors
