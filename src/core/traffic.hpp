#pragma once

#include <bit>

#include "core/communicator.hpp"
#include "core/stopwatch.hpp"

namespace quinkit {

/// The messages that a reduction, a broadcast or a gather takes one after another.
inline Index tree_depth(int ranks) { return static_cast<Index>(std::bit_width(static_cast<unsigned>(ranks - 1))); }

/// Counts the calls of a transport that are made while it lives.
class Metered {
 public:
  Metered(const Communicator& comm, Index messages, Index bytes) : counters_(comm.counters()) {
    counters_.messages += messages;
    counters_.bytes += messages > 0 ? bytes : 0;
  }
  Metered(const Metered&) = delete;
  Metered& operator=(const Metered&) = delete;
  ~Metered() { counters_.seconds_communicating += watch_.seconds(); }

 private:
  Counters& counters_;
  Stopwatch watch_;
};

}  // namespace quinkit
