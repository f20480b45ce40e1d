#pragma once

// How a stop request and a context's limit on threads reach code that is given no context. Long work calls
// `throw_if_interrupted` now and then, which is armed only inside `Communicator::together`, so all ranks throw or none.

#include <functional>
#include <quinkit/error.hpp>

namespace quinkit {

/// What holds for the call that a thread is working on. `on_each_thread` hands it to the other threads.
struct CallSettings {
  /// Null unless the call may be interrupted.
  const std::function<bool()>* stop = nullptr;
  /// 0 for no limit.
  int threads = 0;
};

CallSettings call_settings();

/// Sets this thread's while it lives.
class CallScope {
 public:
  explicit CallScope(CallSettings settings);
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;
  ~CallScope();

 private:
  CallSettings earlier_;
};

/// `for_each_block` and the readers of files call it.
void throw_if_interrupted();

}  // namespace quinkit
