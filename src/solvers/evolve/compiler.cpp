#include <fmt/format.h>

#include <fast_float/fast_float.h>
#include <bit>
#include <cctype>
#include <map>
#include <numbers>

#include "core/text.hpp"
#include "core/unicode.hpp"
#include "solvers/evolve/program.hpp"

namespace quinkit::evolve {
namespace {

struct BuiltinFunction {
  Operation operation;
  int arguments;
};

const std::map<std::string, BuiltinFunction>& functions() {
#define QUINKIT_UNARY(name) {#name, {Operation::name, 1}},
#define QUINKIT_BINARY(name) {#name, {Operation::name, 2}},
  static const std::map<std::string, BuiltinFunction> all{{"abs", {Operation::fabs, 1}},
                                                          {"min", {Operation::fmin, 2}},
                                                          {"max", {Operation::fmax, 2}},
                                                          QUINKIT_UNARY_FUNCTIONS(QUINKIT_UNARY)
                                                              QUINKIT_BINARY_FUNCTIONS(QUINKIT_BINARY)};
#undef QUINKIT_UNARY
#undef QUINKIT_BINARY
  return all;
}

/// Parses by recursive descent and emits as it goes. Temporaries are used as a stack.
class Compiler {
 public:
  /// With `unknown`, names that are no variable are listed there and are no fault.
  Compiler(const std::string& text, const std::vector<std::string>& variables,
           std::vector<std::string>* unknown = nullptr)
      : text_(text), names_(variables), variables_(variables), unknown_(unknown) {
    program_.variables = static_cast<int>(variables.size());
  }

  Program run() {
    program_.result = sum();
    if (peek() != 0 || at_ < text_.size())
      fail(peek() == ')' ? "this closes no bracket" : "an operator such as + or * is missing here");
    return program_;
  }

 private:
  [[noreturn]] void fail(const std::string& problem) const { throw ExpressionFault{at_, problem}; }

  bool is_at_no_break_space() const { return std::string_view(text_).substr(at_).starts_with(no_break_space); }

  char peek() {
    while (is_at_no_break_space() || std::isspace(static_cast<unsigned char>(text_[at_])) != 0)
      at_ += is_at_no_break_space() ? no_break_space.size() : 1;
    return text_[at_];
  }
  bool take(std::string_view token) {
    peek();
    const bool is_next = std::string_view(text_).substr(at_).starts_with(token);
    at_ += is_next ? token.size() : 0;
    return is_next;
  }

  int first_constant() const { return Program::most_temporaries + program_.variables; }
  bool is_constant(int slot) const { return slot >= first_constant(); }
  double value_of(int slot) const { return program_.constants[slot - first_constant()]; }
  int constant(double value) {
    const auto [entry, is_new] = constants_.emplace(std::bit_cast<std::uint64_t>(value), program_.slots());
    if (is_new) program_.constants.push_back(value);
    return entry->second;
  }

  int emit(Operation operation, int left, int right) {
    if (is_constant(left) && is_constant(right)) return constant(apply(operation, value_of(left), value_of(right)));
    used_ = std::min({used_, left, right});
    if (used_ + 1 >= Program::most_temporaries) fail("the expression is nested too deeply; simplify it");
    program_.instructions.push_back({operation, used_, left, right});
    return used_++;
  }

  int sum() {
    int left = product();
    while (peek() == '+' || peek() == '-') {
      const Operation operation = text_[at_++] == '+' ? Operation::add : Operation::subtract;
      left = emit(operation, left, product());
    }
    return left;
  }

  int product() {
    int left = signed_power();
    while (peek() == '*' || peek() == '/') {
      const Operation operation = text_[at_++] == '*' ? Operation::multiply : Operation::divide;
      left = emit(operation, left, signed_power());
    }
    return left;
  }

  int signed_power() {
    if (++depth_ > deepest_expression)
      fail(fmt::format("the expression is nested more than {} deep; simplify it", deepest_expression));
    int value = 0;
    if (take("-")) {
      value = signed_power();
      value = emit(Operation::negate, value, value);
    } else if (take("+")) {
      value = signed_power();
    } else {
      value = atom();
      if (take("^") || take("**")) value = power(value, signed_power());
    }
    --depth_;
    return value;
  }

  /// Small whole powers are products, which are far cheaper.
  int power(int base, int exponent) {
    const double times = is_constant(exponent) && !is_constant(base) ? value_of(exponent) : 0;
    if (times == 3) {
      program_.instructions.push_back({Operation::multiply, used_, base, base});
      return emit(Operation::multiply, base, used_++);
    }
    if (times != 2 && times != 4) return emit(Operation::pow, base, exponent);
    const int square = emit(Operation::multiply, base, base);
    return times == 2 ? square : emit(Operation::multiply, square, square);
  }

  int atom() {
    if (take("(")) return closed(sum());
    const auto letter = static_cast<unsigned char>(peek());
    if (std::isdigit(letter) != 0 || letter == '.') return number();
    if (letter == '`' || letter == '"' || letter == '\'') return quoted_name();
    const std::size_t start = at_;
    const auto is_in_name = [](unsigned char next) {
      return std::isalnum(next) != 0 || next == '_' || next == '.' || next >= 128;
    };
    while (is_in_name(text_[at_]) && !is_at_no_break_space()) ++at_;
    if (at_ == start)
      fail(at_ == text_.size() ? "the expression ends too soon" : "a number, a name or a bracket is needed here");
    const std::string name = text_.substr(start, at_ - start);
    const auto starts_longer_name = [&](const std::string& each) {
      return each.size() > name.size() && text_.compare(start, each.size(), each) == 0;
    };
    if (peek() == '(' && !functions().contains(name) && std::ranges::any_of(names_, starts_longer_name)) {
      at_ = start;
      fail("put a name with blanks or signs in `backticks`");
    }
    if (take("(")) return call(name, start);
    return name == "pi" && !variables_.find(name) && unknown_ == nullptr ? constant(std::numbers::pi)
                                                                         : variable(name, start);
  }

  int quoted_name() {
    const std::size_t start = at_;
    const std::size_t end = text_.find(text_[start], start + 1);
    if (end == std::string::npos) fail("this quote is never closed");
    at_ = end + 1;
    return variable(text_.substr(start + 1, end - start - 1), start);
  }

  int variable(const std::string& name, std::size_t start) {
    if (const std::optional<Index> found = variables_.find(name))
      return Program::most_temporaries + static_cast<int>(*found);
    if (unknown_ != nullptr) {
      unknown_->push_back(name);
      return constant(1);
    }
    at_ = start;
    const bool needs_quotes =
        std::ranges::any_of(names_, [&](const std::string& each) { return each.starts_with(name + " "); });
    fail(fmt::format("the name {} is unknown; {}{}", in_quotes(name),
                     needs_quotes ? "put a name with blanks or signs in `backticks`; " : "", suggest(name, names_)));
  }

  int number() {
    const std::size_t start = at_;
    const auto skip = [&](const char* letters) { at_ = std::min(text_.find_first_not_of(letters, at_), text_.size()); };
    skip("0123456789.");
    if (text_[at_] == 'e' || text_[at_] == 'E') {
      ++at_;
      at_ += text_[at_] == '+' || text_[at_] == '-' ? 1 : 0;
      skip("0123456789");
    }
    double value = 0;
    const auto [stop, error] = fast_float::from_chars(&text_[start], &text_[at_], value);
    if (error == std::errc() && stop == &text_[at_] && std::isfinite(value)) return constant(value);
    at_ = start;
    fail("this is not a finite number");
  }

  int call(const std::string& name, std::size_t start) {
    const auto found = functions().find(name);
    if (found == functions().end()) {
      std::vector<std::string> known;
      for (const auto& entry : functions()) known.push_back(entry.first);
      at_ = start;
      fail(fmt::format("the function {} is unknown; {}", in_quotes(name), suggest(name, known)));
    }
    const int left = sum();
    if (take(",") != (found->second.arguments == 2))
      fail(fmt::format("{} takes {}", name, counted(found->second.arguments, "number")));
    return emit(found->second.operation, left, closed(found->second.arguments == 2 ? sum() : left));
  }

  int closed(int value) {
    if (!take(")")) fail("a closing bracket or an operator is missing here");
    return value;
  }

  const std::string& text_;
  const std::vector<std::string>& names_;
  NamePlaces variables_;
  std::vector<std::string>* unknown_;
  std::map<std::uint64_t, int> constants_;
  Program program_;
  std::size_t at_ = 0;
  int depth_ = 0;
  int used_ = 0;
};

}  // namespace

Program compile(const std::string& text, const std::vector<std::string>& variables) {
  return Compiler(text, variables).run();
}

std::vector<std::string> other_names(const std::string& text, const std::vector<std::string>& variables) {
  std::vector<std::string> names;
  try {
    Compiler(text, variables, &names).run();
  } catch (const ExpressionFault&) {
    return names;
  }
  return names;
}

}  // namespace quinkit::evolve
