#pragma once

// One call from Python into the library: its ranks and threads, Ctrl-C, progress and warnings.

#include <nanobind/nanobind.h>

#include <atomic>
#include <optional>
#include <quinkit/solver.hpp>
#include <thread>

#include "core/runtime.hpp"

namespace quinkit::python {

namespace nb = nanobind;

class Call {
 public:
  /// `ranks` is a communicator's Fortran handle. `progress` is None, or takes a solver's steps, their limit and a text.
  Call(std::optional<int> ranks, nb::object progress);

  /// Gives what `work(context)` does, which runs without the GIL and so must touch no Python object.
  template <class Work>
  auto run(const Work& work) {
    std::optional<decltype(work(std::declval<const Context&>()))> result;
    run_unlocked([&](const Context& context) { result.emplace(work(context)); });
    return std::move(result).value();
  }

  template <class Result>
  Result finish(Solver<Result> solver) {
    take_steps(solver);
    return solver.finish();
  }

  /// Runs the user's code from within `run`. That may call Quinkit itself, on any thread. If it raises, so does `run`.
  void call_back(const std::function<void()>& work);

  /// Tells `run` of an input on a GPU.
  void expect_gpu(int number) { gpus_.push_back(number); }
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  void run_unlocked(const std::function<void(const Context&)>& work);
  Context start_context();
  void take_steps(SolverBase& solver);
  bool should_stop();
  int threads() const;
  /// Waits for the calls of other threads. If it `may_give_up`, Ctrl-C ends the wait.
  void take_turn(bool may_give_up);
  void end_turn();

  std::optional<int> ranks_;
  nb::object progress_;
  bool shows_progress_;
  std::vector<int> gpus_;
  std::vector<std::string> warnings_;
  std::thread::id caller_ = std::this_thread::get_id();
  int limit_ = HostThreads::limit();
  /// Set while it is this call's turn with Kokkos.
  std::optional<HostThreads> turn_;
  std::optional<ScopedGpuSelection> gpu_selection_;
  Stopwatch since_signals_;
  std::atomic<bool> is_stopping_ = false;
  /// What a signal's handler or the user's code has raised.
  std::exception_ptr raised_;
};

/// Lets a stop request end `work`, which does not communicate. If it throws on one rank, it does so on all.
void interruptibly(const Context& context, const std::function<void()>& work);

void bind_call(nb::module_& module);

}  // namespace quinkit::python
