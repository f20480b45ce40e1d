#include "solvers/neighbors/duplicates/bucket_pairs.hpp"

#include <bit>
#include <numeric>

namespace quinkit::neighbors {
namespace {

struct Member {
  Row label;
  Row row;

  auto operator<=>(const Member&) const = default;  // NOLINT(modernize-use-nullptr)
};

std::vector<Member> labelled(const std::vector<Row>& rows, const Groups& groups) {
  const std::vector<Row> labels = groups.labels_of(rows);
  std::vector<Member> members(rows.size());
  for (std::size_t at = 0; at < rows.size(); ++at) members[at] = Member{labels[at], rows[at]};
  return members;
}

bool is_one_group(std::span<const Member> bucket) {
  return std::all_of(bucket.begin(), bucket.end(),
                     [&](const Member& member) { return member.label == bucket[0].label; });
}

/// Calls `use` with each run of members that have one label.
template <class Use>
void for_each_group(std::span<Member> members, const Use& use) {
  for (auto first = members.begin(), last = first; first != members.end(); first = last) {
    last = std::find_if(first, members.end(), [&](const Member& member) { return member.label != first->label; });
    use(std::span<Member>(first, last));
  }
}

/// Brings each group's members together, with the largest group last.
void arrange(std::span<Member> bucket) {
  std::sort(bucket.begin(), bucket.end());
  std::span<Member> largest;
  for_each_group(bucket, [&](std::span<Member> group) { largest = group.size() > largest.size() ? group : largest; });
  std::rotate(largest.data(), largest.data() + largest.size(), bucket.data() + bucket.size());
}

void close_bucket(SharedBuckets& shared) {
  shared.buckets.push_back(Range{shared.buckets.empty() ? 0 : shared.buckets.back().end, std::ssize(shared.members)});
}

void add_bucket(SharedBuckets& shared, std::span<const Member> members) {
  for (const Member& member : members) shared.members.push_back(member.row);
  close_bucket(shared);
}

}  // namespace

void in_batches(const Communicator& comm, const SharedBuckets& shared,
                const std::function<bool(const SharedBuckets&)>& use) {
  for (auto next = shared.buckets.begin(); comm.any(next != shared.buckets.end());) {
    SharedBuckets some;
    for (; next != shared.buckets.end() && std::ssize(some.members) < batch_pairs * round_factor(comm); ++next) {
      some.members.insert(some.members.end(), shared.members.begin() + next->begin, shared.members.begin() + next->end);
      close_bucket(some);
    }
    if (!use(some)) return;
  }
}

void pair_with_leaders(const Communicator& comm, const SharedBuckets& shared, const Groups& groups,
                       const TakePairs& take) {
  const std::vector<Row> labels = groups.labels_of(shared.members);
  auto bucket = shared.buckets.begin();
  for (Index at = 0; comm.any(at < std::ssize(labels));) {
    std::vector<Edge> pairs;
    for (; at < std::ssize(labels) && std::ssize(pairs) < batch_pairs * round_factor(comm); ++at) {
      if (at == bucket->end) ++bucket;
      if (labels[at] != labels[bucket->begin]) pairs.push_back(Edge{shared.members[bucket->begin], shared.members[at]});
    }
    take(pairs);
  }
}

OpenBuckets OpenBuckets::of(const Communicator& comm, const SharedBuckets& shared, const Groups& groups,
                            double most_pairs) {
  std::vector<Member> members = labelled(shared.members, groups);
  const auto members_of = [&](Range range) { return std::span<Member>(members.data() + range.begin, range.size()); };
  std::vector<int> classes(shared.buckets.size());  // by the binary digits of their number of pairs
  std::vector<Index> pairs_by_class(64);
  for (std::size_t number = 0; number < classes.size(); ++number) {
    const std::span<Member> bucket = members_of(shared.buckets[number]);
    if (is_one_group(bucket)) continue;
    arrange(bucket);
    std::uint64_t pairs = 0;
    for_each_group(bucket, [&](std::span<Member> group) { pairs += group.size() * (group.data() - bucket.data()); });
    classes[number] = static_cast<int>(std::bit_width(pairs));
    pairs_by_class[classes[number]] += static_cast<Index>(pairs);
  }
  comm.sum(pairs_by_class);
  std::partial_sum(pairs_by_class.begin(), pairs_by_class.end(), pairs_by_class.begin());
  OpenBuckets open;
  for (std::size_t number = 0; number < classes.size(); ++number) {
    if (classes[number] == 0 || shared.buckets[number].size() == 2) continue;  // its leader has met the other
    add_bucket(static_cast<double>(pairs_by_class[classes[number]]) <= most_pairs ? open.searchable : open.crowded,
               members_of(shared.buckets[number]));
  }
  return open;
}

void pair_across_groups(const Communicator& comm, SharedBuckets open, const Groups& groups, const TakePairs& take) {
  // A member that has met all others leaves its bucket. The largest group goes last, when it has nobody left to meet.
  while (comm.any(!open.buckets.empty())) {
    std::vector<Member> members = labelled(open.members, groups);
    const Index budget = std::max(batch_pairs, std::ssize(members));
    std::vector<Edge> pairs;
    SharedBuckets rest;
    for (const Range range : open.buckets) {
      std::span<Member> bucket(members.data() + range.begin, range.size());
      if (is_one_group(bucket)) continue;
      if (std::ssize(pairs) < budget) arrange(bucket);
      auto others = bucket.begin();
      for (; std::ssize(pairs) < budget && bucket.front().label != bucket.back().label; bucket = bucket.subspan(1)) {
        others = std::max(others, bucket.begin());
        if (others == bucket.begin())
          others =
              std::find_if(others, bucket.end(), [&](const Member& member) { return member.label != bucket[0].label; });
        for (auto other = others; other != bucket.end(); ++other) pairs.push_back(Edge{bucket[0].row, other->row});
      }
      if (!is_one_group(bucket)) add_bucket(rest, bucket);
    }
    open = std::move(rest);
    take(pairs);
  }
}

void pair_with_next(const Communicator& comm, const SharedBuckets& crowded, const std::vector<std::uint64_t>& places,
                    const Groups& groups, const TakePairs& take) {
  constexpr Index window = 8;
  const std::vector<Member> members = labelled(crowded.members, groups);
  std::vector<std::pair<std::uint64_t, Member>> ordered(members.size());
  for (std::size_t at = 0; at < members.size(); ++at) ordered[at] = std::make_pair(places[at], members[at]);
  for (const Range bucket : crowded.buckets) std::sort(ordered.begin() + bucket.begin, ordered.begin() + bucket.end);
  auto bucket = crowded.buckets.begin();
  for (Index first = 0; comm.any(first < std::ssize(ordered));) {
    std::vector<Edge> pairs;
    for (; first < std::ssize(ordered) && std::ssize(pairs) < batch_pairs; ++first) {
      if (first == bucket->end) ++bucket;
      const Member member = ordered[first].second;
      for (Index next = first + 1; next < std::min(first + window + 1, bucket->end); ++next) {
        if (ordered[next].second.label != member.label) pairs.push_back(Edge{member.row, ordered[next].second.row});
      }
    }
    take(pairs);
  }
}

SharedBuckets split_by_group(const SharedBuckets& shared, const Groups& groups) {
  std::vector<Member> members = labelled(shared.members, groups);
  SharedBuckets parts;
  for (const Range range : shared.buckets) {
    const std::span<Member> bucket(members.data() + range.begin, range.size());
    std::sort(bucket.begin(), bucket.end());
    for_each_group(bucket, [&](std::span<Member> group) {
      if (group.size() > 1) add_bucket(parts, group);
    });
  }
  return parts;
}

void pair_for_the_first_time(const Communicator& comm, const SharedBuckets& parts, const std::vector<BucketKey>& keys,
                             Index earlier, const TakePairs& take) {
  const auto have_met = [&](Index a, Index b) {
    for (Index table = 0; table < earlier; ++table) {
      if (keys[a * earlier + table] == keys[b * earlier + table]) return true;
    }
    return false;
  };
  auto part = parts.buckets.begin();
  for (Index first = 0; comm.any(first < std::ssize(parts.members));) {
    std::vector<Edge> pairs;
    for (Index seen = 0;
         first < std::ssize(parts.members) && std::ssize(pairs) < batch_pairs && seen < 64 * batch_pairs; ++first) {
      if (first == part->end) ++part;
      seen += part->end - first;
      for (Index second = first + 1; second < part->end; ++second) {
        if (!have_met(first, second)) pairs.push_back(Edge{parts.members[first], parts.members[second]});
      }
    }
    if (!take(pairs)) return;
  }
}

}  // namespace quinkit::neighbors
