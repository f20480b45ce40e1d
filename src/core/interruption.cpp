#include "core/interruption.hpp"

#include <utility>

namespace quinkit {
namespace {

thread_local CallSettings current;

}  // namespace

CallSettings call_settings() { return current; }

CallScope::CallScope(CallSettings settings) : earlier_(std::exchange(current, settings)) {}

CallScope::~CallScope() { current = earlier_; }

void throw_if_interrupted() {
  if (current.stop != nullptr && (*current.stop)()) throw Interrupted{};
}

}  // namespace quinkit
