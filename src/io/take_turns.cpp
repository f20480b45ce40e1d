#include "io/take_turns.hpp"

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>
#include <utility>

#include "core/interruption.hpp"
#include "core/threads.hpp"

namespace quinkit {
namespace {

class Turns {
 public:
  Turns(Index inputs, const std::function<NextPiece(Index)>& open) : open_(open), end_{inputs, 0} {}

  void run(int thread) {
    std::unique_lock lock(mutex_);
    while (true) {
      const auto free = std::ranges::find_if(cursors_, [](const auto& entry) { return !entry.second.is_busy; });
      if (free != cursors_.end()) {
        take_piece(free->first, free->second, lock, thread);
      } else if (unopened_ < end_.first) {
        const Index input = unopened_++;
        take_piece(input, cursors_[input], lock, thread);
      } else if (!cursors_.empty()) {
        freed_.wait(lock);
      } else {
        return;
      }
    }
  }

  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  struct Cursor {
    NextPiece next;
    Index pieces = 0;
    bool is_busy = false;
  };
  /// An input, and a piece of it.
  using Place = std::pair<Index, Index>;

  void take_piece(Index input, Cursor& cursor, std::unique_lock<std::mutex>& lock, int thread) {
    const Place place{input, cursor.pieces++};
    cursor.is_busy = true;
    PieceWork work;
    if (place < end_) {
      attempt(place, lock, [&] {
        throw_if_interrupted();
        if (!cursor.next) cursor.next = open_(input);
        work = cursor.next();
      });
    }
    cursor.is_busy = false;
    if (!work) cursors_.erase(input);
    freed_.notify_all();
    if (work) attempt(place, lock, [&] { std::exchange(work, nullptr)(thread); });
  }

  void attempt(Place place, std::unique_lock<std::mutex>& lock, const std::function<void()>& work) {
    lock.unlock();
    try {
      work();
      lock.lock();
    } catch (...) {
      lock.lock();
      if (place < end_) failure_ = std::current_exception();
      end_ = std::min(end_, place);
    }
  }

  const std::function<NextPiece(Index)>& open_;
  std::mutex mutex_;
  std::condition_variable freed_;
  std::map<Index, Cursor> cursors_;
  Index unopened_ = 0;
  /// No piece from here on is wanted.
  Place end_;
  std::exception_ptr failure_;
};

}  // namespace

void take_turns(const char* label, Index inputs, const std::function<NextPiece(Index)>& open) {
  Turns turns(inputs, open);
  on_each_thread(label, [&](int thread) {
    const CallScope alone({call_settings().stop, 1});  // the other threads are busy
    turns.run(thread);
  });
  turns.rethrow();
}

}  // namespace quinkit
