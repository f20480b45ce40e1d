#pragma once

// Bytes that may be too many for memory. The library knows no files, so its caller says where the rest go.

#include <atomic>
#include <limits>
#include <span>

#include "core/partition.hpp"

namespace quinkit {

/// Threads may use different ranges of it at once.
class ByteStore {
 public:
  virtual ~ByteStore() = default;

  /// Room after all that was reserved before.
  Range reserve(Index bytes) {
    const Index first = size_.fetch_add(bytes);
    return {first, first + bytes};
  }
  virtual void write(Range bytes, const void* from) = 0;
  virtual void read(Range bytes, void* into) const = 0;
  /// Whether it is as quick to read in any order.
  virtual bool is_in_memory() const { return false; }
  /// Where these bytes lie, if they are in memory and in one piece.
  virtual const void* find(Range /*bytes*/) const { return nullptr; }

  template <class Values>
  Range append(const Values& values) {
    const Range bytes = reserve(std::ssize(std::as_bytes(std::span(values))));
    write(bytes, values.data());
    return bytes;
  }

  template <class T>
  std::vector<T> load(Range bytes) const {
    std::vector<T> values(bytes.size() / sizeof(T));
    read(bytes, values.data());
    return values;
  }

 private:
  std::atomic<Index> size_ = 0;
};

using MakeStore = std::function<std::shared_ptr<ByteStore>()>;

/// Keeps the first `most` bytes in memory, and the others in a store that `overflow` makes once there are any.
std::shared_ptr<ByteStore> make_memory_store(Index most = std::numeric_limits<Index>::max(), MakeStore overflow = {});

/// How much a search holds at once, and where it keeps what grows with the rows.
struct Workspace {
  Workspace();

  Index block_bytes;
  MakeStore make_store;
};

}  // namespace quinkit
