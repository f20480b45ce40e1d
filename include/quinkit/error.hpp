#pragma once

// What the library throws. Each of these is thrown on all ranks of a context together. Anything else, such as
// std::bad_alloc, may be thrown on one rank alone, and the others then wait for it.

#include <stdexcept>
#include <string>

namespace quinkit {

/// Something the user can mend: a bad input or option, or a problem too large for memory.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An option is out of range, or does not go with the others or with the input.
class OptionError : public InputError {
 public:
  OptionError(const std::string& option, const std::string& problem)
      : InputError(option + ": " + problem), option_(option), problem_(problem) {}

  const std::string& option() const { return option_; }
  const std::string& problem() const { return problem_; }

 private:
  std::string option_;
  std::string problem_;
};

/// The objective that is being minimised has failed. The solver's state still holds the finished evaluations.
class ObjectiveError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The context was asked to stop. It is no error, and so no std::exception.
struct Interrupted {};

}  // namespace quinkit
