#pragma once

#include <numeric>

#include "core/warp.hpp"
#include "solvers/evolve/program.hpp"

namespace quinkit::evolve {

/// For few candidates, a warp takes each, and its lanes the instructions that do not wait for each other. Slots are the
/// variables, the constants, and then one for each instruction.
struct InterpretLevels {
  const Instruction* instructions;
  /// Where each level ends.
  const int* ends;
  int levels;
  int result;
  const double* constants;
  int genes;
  int known;
  int slot_count;
  const double* rows;
  double* values;

  KOKKOS_FUNCTION Index scratch_bytes() const {
    return Index{sizeof(Instruction)} * (slot_count - known) + Index{8} * slot_count + Index{4} * levels;
  }

  KOKKOS_FUNCTION void operator()(Index item, Warp warp, Scratch scratch) const {
    // The program is copied beside the slots, since each level would otherwise wait for the slow memory.
    auto* const steps = reinterpret_cast<Instruction*>(scratch.for_values<char>(scratch_bytes()));
    auto* const slots = reinterpret_cast<double*>(steps + (slot_count - known));
    auto* const level_ends = reinterpret_cast<int*>(slots + slot_count);
    for (int at = warp.lane; at < slot_count - known; at += Warp::size) steps[at] = instructions[at];
    for (int at = warp.lane; at < levels; at += Warp::size) level_ends[at] = ends[at];
    warp.each(known, [&](int at) { slots[at] = at < genes ? rows[item * genes + at] : constants[at - genes]; });
    for (int level = 0, first = 0; level < levels; first = level_ends[level++]) {
      warp.each(level_ends[level] - first, [&](int at) {
        const Instruction step = steps[first + at];
        const double a = slots[step.left];
        const double b = slots[step.right];
        slots[step.result] = step.operation == Operation::add        ? a + b
                             : step.operation == Operation::subtract ? a - b
                                                                     : apply(step.operation, a, b);
      });
    }
    values[item] = slots[result];
  }
};

class Levelled {
 public:
  Levelled(const Program& program, const double* constants) {
    const int known = program.slots() - Program::most_temporaries;
    std::vector<int> slot_of(program.slots());
    std::iota(slot_of.begin() + Program::most_temporaries, slot_of.end(), 0);
    std::vector<int> level_of(known);
    std::vector<Instruction> steps;
    steps.reserve(program.instructions.size());
    for (const Instruction& step : program.instructions) {
      steps.push_back(
          Instruction{step.operation, static_cast<int>(level_of.size()), slot_of[step.left], slot_of[step.right]});
      level_of.push_back(1 + std::max(level_of[steps.back().left], level_of[steps.back().right]));
      slot_of[step.result] = steps.back().result;
    }
    const auto place_of = [&](const Instruction& step) {
      return std::make_pair(level_of[step.result], step.operation);
    };
    std::sort(steps.begin(), steps.end(),
              [&](const Instruction& a, const Instruction& b) { return place_of(a) < place_of(b); });
    std::vector<int> ends(steps.empty() ? 0 : level_of[steps.back().result]);
    for (int at = 0; at < std::ssize(steps); ++at) ends[level_of[steps[at].result] - 1] = at + 1;
    instructions_.assign(steps);
    ends_.assign(ends);
    kernel_ = InterpretLevels{instructions_.data(),
                              ends_.data(),
                              static_cast<int>(ends.size()),
                              slot_of[program.result],
                              constants,
                              program.variables,
                              known,
                              static_cast<int>(level_of.size()),
                              nullptr,
                              nullptr};
  }

  void evaluate(const double* rows, Index count, double* values) {
    kernel_.rows = rows;
    kernel_.values = values;
    launcher_.run("quinkit::evolve::expression_by_levels", count, ScratchSize{kernel_.scratch_bytes()}, kernel_);
  }

 private:
  DeviceArray<Instruction> instructions_;
  DeviceArray<int> ends_;
  InterpretLevels kernel_{};
  WarpLauncher launcher_;
};

}  // namespace quinkit::evolve
