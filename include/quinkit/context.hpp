#pragma once

// Where solvers run. The library is a guest in the caller's process: it prints nothing, handles no signals, and never
// starts or ends MPI.

#include <quinkit/build.hpp>
#include <quinkit/view.hpp>

#if QUINKIT_MPI
#include <mpi.h>
#endif

namespace quinkit {

class Communicator;
class KokkosRuntime;

struct ContextOptions {
  /// The most host threads for Quinkit's own kernels; 0 for all that Kokkos has. Kokkos's loops and the BLAS always
  /// use all.
  int threads = 0;
  /// Any thread may ask this, often. Once it is true on one rank, solvers throw Interrupted on all.
  std::function<bool()> stop;
  /// Gets each warning, on rank 0. If it is empty, warnings go to std::clog.
  std::function<void(const std::string&)> log;
};

/// What this rank's solvers have spent so far.
struct Counters {
  /// Received from other ranks.
  Index messages = 0;
  Index bytes = 0;
  /// In MPI, waiting included.
  double seconds_communicating = 0;
  /// On bringing inputs to a GPU, and results back.
  double seconds_uploading = 0;
  double seconds_downloading = 0;
};

/// Some ranks and their settings. Copies and solvers share them, so a solver may outlive its context. Every rank must
/// make the same collective calls in the same order with the same options, from the thread that started Kokkos.
class Context {
 public:
  /// This process alone. It calls no MPI.
  explicit Context(ContextOptions options = {});
#if QUINKIT_MPI
  /// On a duplicate of `ranks`, so that its messages never meet the caller's. Collective.
  explicit Context(MPI_Comm ranks, ContextOptions options = {});
#endif

  int rank() const;
  int size() const;
  Counters counters() const;

 private:
  friend detail::Access;
  explicit Context(std::shared_ptr<const Communicator> comm) : comm_(std::move(comm)) {}

  std::shared_ptr<const Communicator> comm_;
};

/// Starts Kokkos, which solvers need, unless the caller has; and ends only what it started. The ranks of a node share
/// out its cores and GPUs. Kokkos cannot start twice, so keep this until the last solver is gone. Collective.
class Runtime {
 public:
  explicit Runtime(const Context& context);
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();

 private:
  std::unique_ptr<KokkosRuntime> kokkos_;
};

}  // namespace quinkit
