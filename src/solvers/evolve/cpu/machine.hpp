#pragma once

// Runs a program on a batch of lanes.

#include <algorithm>
#include <functional>

#include "core/array.hpp"
#include "solvers/evolve/program.hpp"

// glibc has vector versions of these, which it declares only under -ffast-math.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#if __GLIBC_PREREQ(2, 35)
#define QUINKIT_HAS_VECTORS(name) extern "C" __attribute__((simd("notinbranch"))) double name(double) noexcept;
QUINKIT_VECTOR_FUNCTIONS(QUINKIT_HAS_VECTORS)
extern "C" __attribute__((simd("notinbranch"))) double pow(double, double) noexcept;
#endif
#endif

namespace quinkit::evolve::cpu {

inline constexpr Index batch = 64;
/// Loops run in whole groups, so that no value takes a scalar path that might round differently.
inline constexpr Index group = 8;

template <class Function>
void each(double* result, const double* a, const double* b, Index width, const Function& function) {
  for (Index first = 0; first < width; first += group) {
#pragma omp simd simdlen(8)
    for (Index at = 0; at < group; ++at) result[first + at] = function(a[first + at], b[first + at]);
  }
}

/// One thread's slots.
class Machine {
 public:
  explicit Machine(const Program& program)
      : program_(program), slots_(Array::whole(element_of<double>, {program.slots(), batch})) {
    for (Index at = 0; at < std::ssize(program.constants); ++at)
      std::fill_n(variable(program.variables + at), batch, program.constants[at]);
  }

  double* slot(Index number) const { return slots_.data<double>() + number * batch; }
  double* variable(Index number) const { return slot(Program::most_temporaries + number); }

  /// `width` is a multiple of the group.
  const double* run(Index width) const {
    for (const Instruction& step : program_.instructions) run(step, width);
    return slot(program_.result);
  }

  void run(const Instruction& step, Index width) const {
    const auto with = [&](const auto& function) {
      each(slot(step.result), slot(step.left), slot(step.right), width, function);
    };
    switch (step.operation) {
      case Operation::add:
        with(std::plus());
        break;
      case Operation::subtract:
        with(std::minus());
        break;
      case Operation::multiply:
        with(std::multiplies());
        break;
      case Operation::divide:
        with(std::divides());
        break;
      case Operation::negate:
        with([](double a, double) { return -a; });
        break;
#define QUINKIT_CASE(name)                                    \
  case Operation::name:                                       \
    with([](double a, double b) { return std::name(a, b); }); \
    break;
        QUINKIT_BINARY_FUNCTIONS(QUINKIT_CASE)
#undef QUINKIT_CASE
#define QUINKIT_CASE(name)                               \
  case Operation::name:                                  \
    with([](double a, double) { return std::name(a); }); \
    break;
        QUINKIT_UNARY_FUNCTIONS(QUINKIT_CASE)
#undef QUINKIT_CASE
    }
  }

  /// With a candidate in each lane.
  void run_rows(const double* rows, Range some, double* values) const {
    const Index count = program_.variables;
    for (Index first = some.begin; first < some.end; first += batch) {
      const Index size = std::min(batch, some.end - first);
      for (Index number = 0; number < count; ++number) {
        double* const lanes = variable(number);
        for (Index at = 0; at < size; ++at) lanes[at] = rows[(first + at) * count + number];
        std::fill(lanes + size, lanes + round_up(size, group), 1.0);
      }
      std::copy_n(run(round_up(size, group)), size, values + first);
    }
  }

 private:
  const Program& program_;
  Array slots_;
};

}  // namespace quinkit::evolve::cpu
