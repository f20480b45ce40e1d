#pragma once

// Sets of 64-bit words that lie in stores, of which only their places stay in memory.

#include "core/byte_store.hpp"

namespace quinkit {

/// Exact search counts shared features in float32.
inline constexpr Index most_features = Index{1} << 24;

/// In words. Equal sets may have the same one.
struct SetPlace {
  std::uint64_t start : 39;
  std::uint64_t size : 25;

  static SetPlace of(Index start, Index size) {
    return {static_cast<std::uint64_t>(start), static_cast<std::uint64_t>(size)};
  }
};

/// A store may be a file, and there may be too many of those to keep open.
using OpenStore = std::function<std::shared_ptr<const ByteStore>()>;

/// One rank's rows.
class StoredSets {
 public:
  /// The rows that are added from now on lie in this store.
  void start_run(OpenStore open);
  void add(std::span<const SetPlace> places);
  void reserve(Index rows) { places_.reserve(rows); }

  Index count() const { return std::ssize(places_); }
  Index size(Index row) const { return places_[row].size; }
  Index entries() const { return entries_; }
  bool is_in_memory() const { return is_in_memory_; }

  /// One after the other, on the calling thread.
  void read(std::span<const std::int32_t> rows, std::uint64_t* into) const;
  std::vector<std::uint64_t> read(Range rows) const;
  /// Of sets in memory, without a copy; but one that lies in pieces is joined in `spare`.
  std::span<const std::uint64_t> view(Index row, std::vector<std::uint64_t>& spare) const;

 private:
  struct Run {
    Index end = 0;
    OpenStore open;
    /// Null unless it is in memory.
    std::shared_ptr<const ByteStore> held;
  };

  std::vector<Run> runs_;
  std::vector<SetPlace> places_;
  Index entries_ = 0;
  bool is_in_memory_ = true;
};

}  // namespace quinkit
