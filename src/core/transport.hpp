#pragma once

// The messages that Quinkit sends. Only its implementation knows MPI, so a build can do without.

#include <climits>
#include <memory>
#include <vector>

#include "core/error.hpp"
#include "core/partition.hpp"

namespace quinkit {

inline int message_count(std::size_t count) {
  if (count > INT_MAX) refuse("{} items are too many for one message between ranks; use more ranks", count);
  return static_cast<int>(count);
}

/// How many records are each rank's, and where they start.
struct RankCounts {
  RankCounts() = default;
  /// With the records in rank order; the offsets end with their total.
  explicit RankCounts(std::vector<int> of_counts) : counts(std::move(of_counts)), offsets{0} {
    for (const int count : counts) offsets.push_back(message_count(static_cast<std::size_t>(offsets.back()) + count));
  }

  std::vector<int> counts;
  std::vector<int> offsets;
};

/// A message on its way.
class Transfer {
 public:
  virtual ~Transfer() = default;
  virtual bool is_complete() = 0;
  virtual void wait() = 0;
};

/// Counts are in records of `bytes` each, which keeps those of a large message within an int. Memory is the host's.
class Transport {
 public:
  enum class Reduction { sum_of_integers, max_of_doubles, min_of_ints };

  virtual ~Transport() = default;
  virtual int rank() const = 0;
  virtual int size() const = 0;
  virtual std::unique_ptr<Transport> split(int colour) const = 0;
  virtual std::unique_ptr<Transport> split_by_node() const = 0;

  virtual void reduce(void* values, int count, Reduction reduction) const = 0;
  /// Has no meaning on rank 0.
  virtual Index sum_before(Index value) const = 0;
  virtual void broadcast(void* records, Index count, Index bytes, int root) const = 0;
  virtual std::vector<int> gather_counts(int mine) const = 0;
  virtual std::vector<int> exchange_counts(const std::vector<int>& mine) const = 0;
  virtual void gather_all(const void* mine, void* all, const RankCounts& counts, Index bytes) const = 0;
  virtual void gather(const void* mine, void* all, const RankCounts& counts, Index bytes, int root) const = 0;
  virtual void scatter(const void* all, void* mine, const RankCounts& counts, Index bytes, int root) const = 0;
  virtual void all_to_all(const void* from, const RankCounts& out, void* into, const RankCounts& in,
                          Index bytes) const = 0;
  virtual std::unique_ptr<Transfer> send(const void* records, Index count, Index bytes, int to) const = 0;
  virtual std::unique_ptr<Transfer> receive(void* records, Index count, Index bytes, int from) const = 0;
};

}  // namespace quinkit
