#pragma once

// Work that goes a step at a time, so that it can be watched, stopped and carried on.

#include <cstddef>
#include <optional>
#include <quinkit/context.hpp>
#include <quinkit/error.hpp>
#include <span>
#include <type_traits>

namespace quinkit {

class Steps;

/// Both give the same bits. The portable kernels are plain Kokkos.
enum class Kernel { tuned, portable };

/// A view that may be left out, of the type that another argument has settled.
template <class T>
using OptionalView = std::optional<View<std::type_identity_t<T>>>;

struct Progress {
  Index done = 0;
  /// At most; a solver may converge sooner.
  Index total = 0;
  /// Such as "inertia 1234".
  std::string detail;
  /// What the steps to come cost on average, beside the last.
  double relative_cost = 1;
};

/// All ranks call it together, now and then within a long step, in place of asking the context whether to stop. It
/// may throw, if it does so on all.
using Pause = std::function<void()>;

/// What all solvers offer. `step`, `state`, `restore` and `finish` are collective. After one of them has thrown, only
/// `state` is valid; restore that in a new solver. A call out of turn throws std::logic_error.
class SolverBase {
 public:
  bool has_work() const;
  void step(const Pause& pause = {});
  Progress progress() const;

  /// All that is needed to carry on, whole and the same on every rank.
  std::vector<std::byte> state();
  /// Before the first step of a solver with the same input and options, on any number of ranks. A limit on iterations
  /// may have been raised. Throws InputError if the bytes are damaged, or of a problem of another size.
  void restore(std::span<const std::byte> state);

 protected:
  explicit SolverBase(std::unique_ptr<Steps>&& steps);
  SolverBase(SolverBase&&) noexcept;
  SolverBase& operator=(SolverBase&&) noexcept;
  ~SolverBase();

  void finish_with(const Pause& pause, const std::function<void(const Pause&)>& conclude);

 private:
  friend detail::Access;
  enum class Phase { fresh, running, broken, finished };

  void guarded(const std::string& region, const Pause& pause, const std::function<void(const Pause&)>& work);

  std::unique_ptr<Steps> steps_;
  Phase phase_ = Phase::fresh;
};

template <class Result>
class Solver : public SolverBase {
 public:
  /// Takes the steps that are left. It can be called once.
  Result finish(const Pause& pause = {}) {
    Result result;
    finish_with(pause, [this, &result](const Pause& given) { result = conclude_(given); });
    return result;
  }

 private:
  friend detail::Access;
  Solver(std::unique_ptr<Steps>&& steps, std::function<Result(const Pause&)> conclude)
      : SolverBase(std::move(steps)), conclude_(std::move(conclude)) {}

  std::function<Result(const Pause&)> conclude_;
};

}  // namespace quinkit
