#include "solvers/evolve/cpu/interpreter.hpp"

#include "core/threads.hpp"
#include "solvers/evolve/cpu/machine.hpp"

namespace quinkit::evolve::cpu {
namespace {

class Interpreted : public Formula {
 protected:
  explicit Interpreted(Program program) : program_(std::move(program)) {
    for (int thread = 0; thread < thread_count(); ++thread) machines_.emplace_back(program_);
  }

  /// Candidates for a thread to take at a time, if each runs the program `times` times.
  Index block_for(Index times) const { return divide_up(1 << 14, times * (std::ssize(program_.instructions) + 1)); }

  Program program_;
  std::vector<Machine> machines_;
};

class Expression final : public Interpreted {
 public:
  explicit Expression(Program program) : Interpreted(std::move(program)) {}

  void evaluate(const double* rows, Index count, double* values) override {
    for_each_block("quinkit::evolve::expression", count, round_up(block_for(1), batch),
                   [&](Range some, int thread) { machines_[thread].run_rows(rows, some, values); });
  }
};

/// With a row of the table in each lane.
class Residuals final : public Interpreted {
 public:
  explicit Residuals(Fit fit)
      : Interpreted(fit.model),
        table_(std::move(fit.columns)),
        rows_(fit.rows),
        genes_(program_.variables + 1 - std::ssize(table_) / rows_) {}

  void evaluate(const double* rows, Index count, double* values) override {
    for_each_block("quinkit::evolve::fit", count, block_for(rows_), [&](Range some, int thread) {
      for (Index at = some.begin; at < some.end; ++at)
        values[at] = sum_of_squares(machines_[thread], rows + at * genes_);
    });
  }

 private:
  double sum_of_squares(const Machine& machine, const double* genes) const {
    for (Index gene = 0; gene < genes_; ++gene) std::fill_n(machine.variable(gene), batch, genes[gene]);
    const double* const targets = &table_[table_.size() - rows_];
    double sums[batch] = {};
    for (Index first = 0; first < rows_; first += batch) {
      const Index size = std::min(batch, rows_ - first);
      for (Index number = genes_; number < program_.variables; ++number) {
        double* const end = std::copy_n(&table_[(number - genes_) * rows_ + first], size, machine.variable(number));
        std::fill_n(end, round_up(size, group) - size, end[-1]);
      }
      const double* const model = machine.run(round_up(size, group));
      for (Index at = 0; at < size; ++at)
        sums[at] = std::fma(model[at] - targets[first + at], model[at] - targets[first + at], sums[at]);
    }
    for (Index half = batch / 2; half > 0; half /= 2) {
      for (Index at = 0; at < half; ++at) sums[at] += sums[at + half];
    }
    return sums[0];
  }

  std::vector<double> table_;
  Index rows_;
  Index genes_;
};

}  // namespace

std::unique_ptr<Formula> make_formula(Program program) { return std::make_unique<Expression>(std::move(program)); }
std::unique_ptr<Formula> make_formula(Fit fit) { return std::make_unique<Residuals>(std::move(fit)); }

void evaluate(const Program& program, const double* rows, Index count, double* values) {
  Machine(program).run_rows(rows, {0, count}, values);
}

}  // namespace quinkit::evolve::cpu
