#pragma once

// These tests use the public headers alone, with uneven shares of the rows.

#include "../support.hpp"
#include "core/random.hpp"

namespace quinkit::test {

inline Context all_ranks(ContextOptions options = {}) { return Context(MPI_COMM_WORLD, std::move(options)); }

inline std::vector<double> normals(Index count, Index seed) {
  std::vector<double> values(count);
  const RandomStream random(seed, "library");
  for (Index at = 0; at < count; ++at) values[at] = random.normals(at)[0];
  return values;
}

/// Takes some steps on all ranks, and the rest on this one alone. `start(context, comm)` gives a solver.
template <class Start>
auto finish_elsewhere(Index steps, const Start& start) {
  auto first = start(all_ranks(), world());
  for (Index step = 0; step < steps; ++step) first.step();
  CHECK(first.has_work());
  auto second = start(Context(), alone());
  second.restore(first.state());
  return second.finish();
}

}  // namespace quinkit::test
