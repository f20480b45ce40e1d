#include "cli/failures.hpp"

#include <cstdio>
#include <cstdlib>
#include <thread>

#include "core/error.hpp"
#include "core/mpi.hpp"
#include "core/stopwatch.hpp"

namespace quinkit {

void print_error(const std::string& message) { std::fprintf(stderr, "error: %s\n", message.c_str()); }

void Failures::await_all(const Outcome& outcome) const {
  MPI_Request all_failed = MPI_REQUEST_NULL;
  MPI_Ibarrier(mpi_handle(ranks_), &all_failed);
  // Higher ranks wait longer, so that usually only one speaks.
  const double patience = 3 + 3.0 * ranks_.rank() / ranks_.size();
  for (const Stopwatch waiting; waiting.seconds() < patience;
       std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    int arrived = 0;
    MPI_Test(&all_failed, &arrived, MPI_STATUS_IGNORE);
    if (arrived != 0) return;
  }
  print_error(outcome.error);
  MPI_Abort(mpi_handle(ranks_), static_cast<int>(outcome.status));
}

void Failures::end_process(const Outcome& outcome) const {
  if (ranks_.rank() == 0 && !outcome.error.empty()) print_error(outcome.error);
  std::fflush(stdout);
  // A launcher kills the other ranks as soon as one ends, and they should have noticed by then.
  if (ranks_.size() > 1) std::this_thread::sleep_for(std::chrono::milliseconds(300));
  std::_Exit(static_cast<int>(outcome.status));
}

}  // namespace quinkit
