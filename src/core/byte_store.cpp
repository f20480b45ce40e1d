#include "core/byte_store.hpp"

#include <array>
#include <cstring>
#include <mutex>

#include "core/runtime.hpp"
#include "core/threads.hpp"

namespace quinkit {
namespace {

class MemoryStore final : public ByteStore {
 public:
  MemoryStore(Index most, MakeStore overflow) : most_(most), make_overflow_(std::move(overflow)) {}

  void write(Range bytes, const void* from) override {
    const auto* const source = static_cast<const std::byte*>(from);
    split(
        bytes, [&](std::byte* place, Range some) { std::memcpy(place, source + some.begin, some.size()); },
        [&](ByteStore& rest, Range there, Index done) { rest.write(there, source + done); });
  }

  void read(Range bytes, void* into) const override {
    auto* const target = static_cast<std::byte*>(into);
    split(
        bytes, [&](const std::byte* place, Range some) { std::memcpy(target + some.begin, place, some.size()); },
        [&](const ByteStore& rest, Range there, Index done) { rest.read(there, target + done); });
  }

  bool is_in_memory() const override {
    const std::lock_guard lock(mutex_);
    return !overflow_;
  }

  const void* find(Range bytes) const override {
    if (bytes.size() == 0 || bytes.end > most_ || bytes.begin / slab_bytes != (bytes.end - 1) / slab_bytes)
      return nullptr;
    return slab(bytes.begin / slab_bytes) + bytes.begin % slab_bytes;
  }

 private:
  /// Large enough for huge pages, which are several times as quick to touch first.
  static constexpr Index slab_bytes = Index{32} << 20;

  template <class Near, class Far>
  void split(Range bytes, const Near& in_memory, const Far& beyond) const {
    Index at = bytes.begin;
    for (const Index end = std::min(bytes.end, most_); at < end;) {
      const Index count = std::min(end - at, slab_bytes - at % slab_bytes);
      in_memory(slab(at / slab_bytes) + at % slab_bytes, Range{at - bytes.begin, at - bytes.begin + count});
      at += count;
    }
    if (at < bytes.end) beyond(overflow(), Range{at - most_, bytes.end - most_}, at - bytes.begin);
  }

  std::byte* slab(Index number) const {
    const bool is_listed = number < std::ssize(listed_);
    if (std::byte* const known = is_listed ? listed_[number].load() : nullptr) return known;
    const std::lock_guard lock(mutex_);
    while (std::ssize(slabs_) <= number) slabs_.emplace_back(slab_bytes);
    if (is_listed) listed_[number] = slabs_[number].data();
    return slabs_[number].data();
  }

  ByteStore& overflow() const {
    const std::lock_guard lock(mutex_);
    if (!overflow_) overflow_ = make_overflow_();
    return *overflow_;
  }

  Index most_;
  MakeStore make_overflow_;
  mutable std::mutex mutex_;
  mutable std::vector<Values<std::byte>> slabs_;
  /// The first of them again, since threads that read a few bytes at a time would queue for the lock.
  mutable std::array<std::atomic<std::byte*>, 4096> listed_{};
  mutable std::shared_ptr<ByteStore> overflow_;
};

}  // namespace

std::shared_ptr<ByteStore> make_memory_store(Index most, MakeStore overflow) {
  return std::make_shared<MemoryStore>(most, std::move(overflow));
}

Workspace::Workspace()
    : block_bytes(has_gpu() ? Index{256} << 20 : (Index{4} << 20) * thread_count()),
      make_store([] { return make_memory_store(); }) {}

}  // namespace quinkit
