#pragma once

// One rank's means of running the user's code.

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/partition.hpp"

namespace quinkit::evolve {

/// With several objectives a candidate has one of these for each, in order.
struct Finished {
  Index candidate;
  double value;
};

class Workers {
 public:
  virtual ~Workers() = default;

  virtual Index idle() const = 0;
  /// Whether a worker takes several candidates at once.
  virtual bool takes_batches() const = 0;
  /// Gives an idle worker the candidates from `first` on. `rows` must last until they are finished or abandoned.
  virtual void start(Index first, std::span<const double> rows) = 0;
  /// Waits until some are finished, or for at most this long. Sets `failure` if the job must end.
  virtual std::vector<Finished> wait(double seconds, std::string& failure) = 0;
  /// Ends all work for good, and gives what that still finishes.
  virtual std::vector<Finished> abandon() = 0;
};

}  // namespace quinkit::evolve
