#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <quinkit/context.hpp>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "core/partition.hpp"

namespace quinkit {

class Transport;

/// A context as the code within sees it. Every member that communicates is collective, and takes host memory. Copies,
/// and those of some of the ranks, share the options and the counters.
class Communicator {
 public:
  /// This process alone.
  Communicator();
  explicit Communicator(std::unique_ptr<Transport> transport);

  /// The same ranks, with other options and counters of their own. Collective.
  Communicator with(ContextOptions options) const;
  /// The ranks that name the same colour, in the same order. Collective.
  Communicator split(int colour) const;
  /// The ranks that share a machine with this one. Collective.
  Communicator on_node() const;
  Communicator alone() const;

  const ContextOptions& options() const;
  Counters& counters() const;
  /// There is none unless there are several ranks.
  const Transport& transport() const;

  int rank() const { return rank_; }
  int size() const { return size_; }
  bool is_root() const { return rank_ == 0; }
  Range my_share(Index rows) const { return share(rows, size_, rank_); }

  /// Only integers are summed, since their sum does not depend on the order.
  void sum(std::span<Index> values) const;
  void sum(std::span<std::uint64_t> values) const;
  void max(std::span<double> values) const;
  Index total(Index value) const;
  double largest(double value) const;
  Index most(Index count) const { return static_cast<Index>(largest(static_cast<double>(count))); }
  bool any(bool value) const { return total(value ? 1 : 0) > 0; }
  /// The sum over the lower ranks.
  Index total_before(Index value) const;

  void broadcast(std::string& text, int root = 0) const;

  /// Every rank's items, joined in rank order.
  template <class T>
  std::vector<T> gather_all(const std::vector<T>& mine) const {
    static_assert(std::is_trivially_copyable_v<T>);
    std::vector<T> all;
    gather_items(mine.data(), mine.size(), sizeof(T), [&all](std::size_t count) -> void* {
      all.resize(count);
      return all.data();
    });
    return all;
  }
  std::vector<std::string> gather_all(const std::vector<std::string>& mine) const;

  /// The texts that any rank has, sorted. A rank receives each about twice, however many have it.
  std::vector<std::string> union_of(const std::vector<std::string>& mine) const;
  /// Sends values to the next rank around a ring, and returns as many from the one before.
  std::vector<double> pass_on(std::vector<double> values) const;

  /// Sends `outgoing[r]`, records of `record_size` bytes, to rank r; returns what each rank sent here.
  std::vector<std::string> exchange(const std::vector<std::string>& outgoing, std::size_t record_size) const;

  /// Runs `work`, which must not communicate. If it throws on any rank, all ranks throw the lowest one's error.
  void together(const std::function<void()>& work) const;
  /// Like `together`, but only rank 0 does the work.
  void on_root(const std::function<void()>& work) const;

  /// Runs `work`, which must not communicate, so that a stop request can cut it short, and then throws Interrupted on
  /// all ranks. That takes a meeting, which is spared if `operations`, over all ranks, are few.
  void interruptibly(double operations, const std::function<void()>& work) const;
  /// While it lives, every `together` of these ranks is interruptible.
  class Interruptible {
   public:
    explicit Interruptible(const Communicator& comm);
    Interruptible(const Interruptible&) = delete;
    Interruptible& operator=(const Interruptible&) = delete;
    ~Interruptible();

   private:
    const void*& current_;
    const void* earlier_;
  };

  /// Whether this rank has been asked to stop. Not collective.
  bool is_stop_requested() const { return options().stop && options().stop(); }
  /// Throws Interrupted if any rank has.
  void heed_stop_requests() const;

  /// Logs rank 0's `message`. Not collective.
  void warn(const std::string& message) const;
  /// The same for what only this rank knows.
  void warn_here(const std::string& message) const;
  /// The same ranks, without warnings.
  Communicator muted() const;

 private:
  struct Ranks;
  struct Shared;

  Communicator among(std::unique_ptr<Transport> transport) const;
  void gather_items(const void* mine, std::size_t count, std::size_t item_size,
                    const std::function<void*(std::size_t)>& allocate) const;

  std::shared_ptr<const Ranks> ranks_;
  std::shared_ptr<Shared> shared_;
  int rank_ = 0;
  int size_ = 1;
  bool is_muted_ = false;
};

}  // namespace quinkit
