#pragma once

#include <fmt/format.h>

#include <quinkit/error.hpp>
#include <stdexcept>
#include <utility>

namespace quinkit {

/// What is spilled cannot be written. A solver's state is still that of its last step.
class ScratchError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What the parser of one row throws. Its caller adds the place.
struct RowFault {
  std::string problem;
};

template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> message, Arguments&&... arguments) {
  throw InputError(fmt::format(message, std::forward<Arguments>(arguments)...));
}

}  // namespace quinkit
