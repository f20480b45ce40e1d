#include "solvers/evolve/device_interpreter.hpp"

#include "solvers/evolve/levelled_interpreter.hpp"

namespace quinkit::evolve {
namespace {

/// As an operand, the last instruction's result; as a result, one that only the next instruction needs.
constexpr int in_register = -1;

/// A GPU has temporaries in slow memory, so this rewrites the program to keep most values out of them.
std::vector<Instruction> chained(const Program& program) {
  std::vector<Instruction> steps = program.instructions;
  std::vector<bool> is_needed(program.slots());
  is_needed[program.result] = true;
  for (Index at = std::ssize(steps); at-- > 0;) {
    Instruction& step = steps[at];
    if (!is_needed[step.result]) step.result = in_register;
    is_needed[program.instructions[at].result] = false;
    for (std::int32_t* operand : {&step.left, &step.right}) {
      if (at > 0 && *operand == steps[at - 1].result) {
        *operand = in_register;
      } else {
        is_needed[*operand] = true;
      }
    }
  }
  return steps;
}

__attribute__((noinline)) KOKKOS_FUNCTION double apply_apart(Operation operation, double a, double b) {
  return apply(operation, a, b);
}

/// A GPU's threads all take the same path through the program. Each decodes it once for `Width` candidates.
template <int Width>
struct Interpret {
  const Instruction* instructions;
  int length;
  int result;
  const double* constants;
  int variables;
  const double* rows;
  int genes;
  /// Of a fit.
  const double* table;
  Index table_rows;
  Index count;
  double* values;

  struct Values {
    double of[Width];
  };

  template <class Value>
  KOKKOS_FORCEINLINE_FUNCTION static Values each(const Value& value) {
    Values all;
    for (int i = 0; i < Width; ++i) all.of[i] = value(i);
    return all;
  }

  template <class Candidate>
  KOKKOS_FORCEINLINE_FUNCTION Values run(const Candidate& candidate, Index row) const {
    Values temporaries[Program::most_temporaries];
    Values last{};
    temporaries[0] = last;  // or nvcc warns that none is set
    Values gene{};          // neighbouring threads' genes lie far apart, so one that is used again is not read again
    int held_gene = -1;
    const auto load = [&](int slot) {
      if (slot == in_register) return last;
      const int number = slot - Program::most_temporaries;
      if (number < 0) return temporaries[slot];
      if (number >= genes) {
        const double value =
            number < variables ? table[(number - genes) * table_rows + row] : constants[number - variables];
        return each([&](int) { return value; });
      }
      if (number != held_gene) gene = each([&](int i) { return rows[candidate(i) * genes + number]; });
      held_gene = number;
      return gene;
    };
    for (int at = 0; at < length; ++at) {
      const Instruction step = instructions[at];
      const Values a = load(step.left);
      const Values b = load(step.right);
      if (step.operation == Operation::multiply) {
        last = each([&](int i) { return a.of[i] * b.of[i]; });
      } else if (step.operation == Operation::add) {
        last = each([&](int i) { return a.of[i] + b.of[i]; });
      } else if (step.operation == Operation::subtract) {
        last = each([&](int i) { return a.of[i] - b.of[i]; });
      } else {
        last = each([&](int i) { return apply_apart(step.operation, a.of[i], b.of[i]); });
      }
      if (step.result != in_register) temporaries[step.result] = last;
    }
    return load(result);
  }

  KOKKOS_FUNCTION void operator()(Index item) const {
    const auto candidate = [&](int i) { return item * Width + i < count ? item * Width + i : count - 1; };
    const Values found = run(candidate, 0);
    for (int i = 0; i < Width; ++i) values[candidate(i)] = found.of[i];
  }

  KOKKOS_FUNCTION void operator()(Index item, Warp warp, Scratch /*scratch*/) const {
    double sum = 0;
    warp.each(table_rows, [&](Index row) {
      const double residual = run([&](int) { return item; }, row).of[0] - table[(variables - genes) * table_rows + row];
      sum = std::fma(residual, residual, sum);
    });
    values[item] = warp.sum(sum);
  }
};

class OnDevice final : public Formula {
 public:
  explicit OnDevice(const Fit& fit)
      : program_(fit.model),
        table_rows_(fit.rows),
        instructions_(chained(program_)),
        constants_(program_.constants),
        table_(fit.columns),
        levelled_(program_, constants_.data()) {}

  void evaluate(const double* rows, Index count, double* values) override {
    if (table_rows_ > 0) return WarpLauncher().run("quinkit::evolve::fit", count, {}, kernel<1>(rows, count, values));
    if (count <= 4096) return levelled_.evaluate(rows, count, values);
    constexpr const char* label = "quinkit::evolve::expression";
    if (count < Index{1} << 17) return Kokkos::parallel_for(label, Loop(0, count), kernel<1>(rows, count, values));
    Kokkos::parallel_for(label, Loop(0, divide_up(count, 4)), kernel<4>(rows, count, values));
  }

 private:
  template <int Width>
  Interpret<Width> kernel(const double* rows, Index count, double* values) const {
    const Index columns = table_rows_ == 0 ? 0 : table_.size() / table_rows_ - 1;
    return Interpret<Width>{instructions_.data(),
                            static_cast<int>(instructions_.size()),
                            program_.result,
                            constants_.data(),
                            program_.variables,
                            rows,
                            static_cast<int>(program_.variables - columns),
                            table_.data(),
                            table_rows_,
                            count,
                            values};
  }

  Program program_;
  Index table_rows_;
  DeviceArray<Instruction> instructions_;
  DeviceArray<double> constants_;
  DeviceArray<double> table_;
  Levelled levelled_;
};

}  // namespace

std::unique_ptr<Formula> interpret_on_device(const Fit& fit) { return std::make_unique<OnDevice>(fit); }

}  // namespace quinkit::evolve
