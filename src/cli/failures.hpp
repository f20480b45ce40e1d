#pragma once

#include <functional>
#include <string>

#include "core/communicator.hpp"
#include "run/outcome.hpp"

namespace quinkit {

void print_error(const std::string& message);

/// Where the ranks meet after an error, whatever the job's own communicator was left in the middle of.
class Failures {
 public:
  explicit Failures(const Communicator& job) : ranks_(job.split(0)) {}

  /// Most errors reach all ranks, and then it returns. A rank that finds itself alone with one reports it and ends
  /// the job, since the others are waiting for it.
  void await_all(const Outcome& outcome) const;
  /// Without a word to MPI, which another thread is using.
  [[noreturn]] void end_process(const Outcome& outcome) const;
  const Communicator& ranks() const { return ranks_; }

 private:
  Communicator ranks_;
};

}  // namespace quinkit
