#pragma once

#include <functional>
#include <new>

#include "core/error.hpp"

namespace quinkit {

enum class Status : int { finished = 0, failed = 1, bad_input = 2, stopped = 75 };

struct Outcome {
  Status status = Status::finished;
  /// Set after a failure.
  std::string error;
};

/// Turns what `work` throws into a status and a message.
inline Outcome attempt(const std::function<Status()>& work) {
  try {
    return {work()};
  } catch (const InputError& error) {
    return {Status::bad_input, error.what()};
  } catch (const std::bad_alloc&) {
    return {Status::bad_input, "out of memory; use more nodes, or precision: float32"};
  } catch (const std::exception& error) {
    return {Status::failed, error.what()};
  }
}

}  // namespace quinkit
