#include "call.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <pthread.h>
#include <cmath>

#include <chrono>
#include <mutex>

#include "core/access.hpp"
#include "core/error.hpp"

namespace quinkit::python {
namespace {

/// Taking the GIL may mean a wait of 5 ms.
constexpr double seconds_between_visits = 0.1;

/// Kokkos starts once in a process, and serves one caller at a time. Static destructors would end it too late.
struct Process {
  std::timed_mutex* turn = new std::timed_mutex;
  KokkosRuntime* kokkos = nullptr;
  /// This process's part of the cores.
  int threads = std::numeric_limits<int>::max();
};

Process& process() {
  static Process only;
  return only;
}

void end_kokkos() {
  // A daemon thread may still be computing.
  if (process().turn->try_lock()) delete process().kokkos;
}

/// A thread that was computing at the time of a fork does not exist in the child, so its locks are replaced.
void reset_locks_after_fork() {
  process().turn = new std::timed_mutex;
  HostThreads::reset_after_fork();
}

Context context_on([[maybe_unused]] std::optional<int> ranks, ContextOptions options) {
#if QUINKIT_MPI
  if (ranks) return Context(MPI_Comm_f2c(*ranks), std::move(options));
#endif
  return Context(std::move(options));
}

}  // namespace

Call::Call(std::optional<int> ranks, nb::object progress)
    : ranks_(ranks), progress_(std::move(progress)), shows_progress_(!progress_.is_none()) {}

bool Call::should_stop() {
  if (is_stopping_ || std::this_thread::get_id() != caller_ || since_signals_.seconds() < seconds_between_visits)
    return is_stopping_;
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) {
    raised_ = std::make_exception_ptr(nb::python_error());
    is_stopping_ = true;
  }
  since_signals_.restart();
  return is_stopping_;
}

int Call::threads() const { return std::min(limit_, process().threads); }

void Call::take_turn(bool may_give_up) {
  while (!process().turn->try_lock_for(std::chrono::duration<double>(seconds_between_visits))) {
    if (may_give_up && should_stop()) std::rethrow_exception(std::exchange(raised_, nullptr));
  }
  turn_.emplace(threads());
  gpu_selection_.emplace();
}

void Call::end_turn() {
  gpu_selection_.reset();
  turn_.reset();
  process().turn->unlock();
}

Context Call::start_context() {
  if (process().kokkos == nullptr || ranks_) {
    const auto input_gpu = gpus_.empty() ? std::nullopt : std::optional(gpus_.front());
    auto runtime = std::make_unique<KokkosRuntime>(Access::comm(context_on(ranks_, {})), true, input_gpu);
    process().threads = runtime->placement().threads;
    if (process().kokkos == nullptr) process().kokkos = runtime.release();
    turn_.emplace(threads());
  }
  const Context context =
      context_on(ranks_, {.threads = threads(),
                          .stop = [this] { return should_stop(); },
                          .log = [this](const std::string& message) { warnings_.push_back(message); }});
  if (!has_gpu()) return context;
  Access::comm(context).together([this] {
    for (const int gpu : gpus_) {
      if (gpu != gpu_number())
        refuse("an array is on GPU {}, and Quinkit runs on GPU {}; move it, or set CUDA_VISIBLE_DEVICES", gpu,
               gpu_number());
    }
  });
  fence_device();  // the caller's kernels may still be writing an input, on any stream
  return context;
}

void Call::run_unlocked(const std::function<void(const Context&)>& work) {
  std::exception_ptr failure;
  {
    const nb::gil_scoped_release released;
    take_turn(!ranks_);
    try {
      work(start_context());
    } catch (...) {
      failure = std::current_exception();
    }
    end_turn();
  }
  if (raised_) std::rethrow_exception(std::exchange(raised_, nullptr));
  if (failure) std::rethrow_exception(failure);
}

void Call::take_steps(SolverBase& solver) {
  Stopwatch since_shown;
  for (bool is_first = true; solver.has_work(); is_first = false) {
    solver.step();
    if (!shows_progress_ || (!is_first && solver.has_work() && since_shown.seconds() < seconds_between_visits))
      continue;
    since_shown.restart();
    const Progress now = solver.progress();
    const nb::gil_scoped_acquire gil;
    try {
      progress_(now.done, now.total, now.detail);
    } catch (const nb::python_error&) {  // as Ctrl-C may; the other ranks learn of it at their next step
      raised_ = std::current_exception();
      is_stopping_ = true;
    }
  }
}

void Call::call_back(const std::function<void()>& work) {
  end_turn();
  std::string problem;
  {
    const nb::gil_scoped_acquire gil;
    try {
      work();
    } catch (const std::exception& error) {
      raised_ = std::current_exception();
      problem = error.what();
    }
  }
  take_turn(false);
  if (!problem.empty()) throw std::runtime_error(problem);
}

void interruptibly(const Context& context, const std::function<void()>& work) {
  const Communicator& comm = Access::comm(context);
  const Region region(comm, "quinkit::python");
  comm.interruptibly(HUGE_VAL, work);
}

void bind_call(nb::module_& module) {
  nb::class_<Call>(module, "Call")
      .def(nb::init<std::optional<int>, nb::object>(), nb::arg("ranks").none(), nb::arg("progress").none())
      .def_prop_ro("warnings", &Call::warnings);
  pthread_atfork(HostThreads::release, nullptr, reset_locks_after_fork);
  Py_AtExit(end_kokkos);
}

}  // namespace quinkit::python
