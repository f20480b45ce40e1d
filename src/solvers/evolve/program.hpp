#pragma once

// An expression as a list of operations on numbered slots.

#include <cmath>
#include <string>
#include <vector>

#include "core/partition.hpp"

// The functions of one and of two numbers, by their names in C. glibc has vector versions of the first list.
// clang-format off
#define QUINKIT_VECTOR_FUNCTIONS(X)                                                                    \
  X(sin) X(cos) X(tan) X(asin) X(acos) X(atan) X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) X(atanh)      \
  X(exp) X(exp2) X(expm1) X(log) X(log2) X(log10) X(log1p) X(cbrt) X(erf) X(erfc)
#define QUINKIT_UNARY_FUNCTIONS(X) \
  QUINKIT_VECTOR_FUNCTIONS(X) X(sqrt) X(tgamma) X(lgamma) X(fabs) X(floor) X(ceil) X(round) X(trunc)
#define QUINKIT_BINARY_FUNCTIONS(X) X(pow) X(atan2) X(hypot) X(fmod) X(fmin) X(fmax)
// clang-format on

namespace quinkit::evolve {

#define QUINKIT_ENUMERATE(name) name,
enum class Operation : std::int32_t {
  add,
  subtract,
  multiply,
  divide,
  negate,
  QUINKIT_BINARY_FUNCTIONS(QUINKIT_ENUMERATE) QUINKIT_UNARY_FUNCTIONS(QUINKIT_ENUMERATE)
};
#undef QUINKIT_ENUMERATE

struct Instruction {
  Operation operation;
  std::int32_t result;
  std::int32_t left;
  /// The same as `left`, if one number is taken.
  std::int32_t right;
};

/// The slots are the temporaries, then the variables, and then the constants.
struct Program {
  static constexpr int most_temporaries = 128;

  std::vector<Instruction> instructions;
  std::vector<double> constants;
  int variables = 0;
  int result = 0;

  int slots() const { return most_temporaries + variables + static_cast<int>(constants.size()); }
};

QUINKIT_PORTABLE double apply(Operation operation, double a, double b) {
  switch (operation) {
    case Operation::add:
      return a + b;
    case Operation::subtract:
      return a - b;
    case Operation::multiply:
      return a * b;
    case Operation::divide:
      return a / b;
    case Operation::negate:
      return -a;
#define QUINKIT_CASE(name) \
  case Operation::name:    \
    return std::name(a, b);
      QUINKIT_BINARY_FUNCTIONS(QUINKIT_CASE)
#undef QUINKIT_CASE
#define QUINKIT_CASE(name) \
  case Operation::name:    \
    return std::name(a);
      QUINKIT_UNARY_FUNCTIONS(QUINKIT_CASE)
#undef QUINKIT_CASE
  }
  return NAN;
}

/// What is wrong with an expression, and at which of its bytes.
struct ExpressionFault {
  std::size_t position;
  std::string problem;
};

inline constexpr int deepest_expression = 100;

/// Throws an ExpressionFault.
Program compile(const std::string& text, const std::vector<std::string>& variables);

/// The names in an expression that are neither `variables` nor functions, up to any fault. They include "pi".
std::vector<std::string> other_names(const std::string& text, const std::vector<std::string>& variables);

}  // namespace quinkit::evolve
