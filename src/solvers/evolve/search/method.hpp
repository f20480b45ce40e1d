#pragma once

// The methods that a search runs one after another. All ranks run each alike.

#include <memory>

#include "solvers/evolve/archive.hpp"
#include "solvers/evolve/domain.hpp"

namespace quinkit::evolve {

class LeastSquares;
class Space;

struct Candidate {
  /// As they are searched.
  std::vector<double> genes;
  Fitness fitness{HUGE_VAL, HUGE_VAL};

  void archive(Archive& archive) { archive(genes, fitness); }
};

/// What a method judges its progress by.
struct Outlook {
  /// The best of all methods so far.
  Fitness rival;
  /// How far the values of the start lie apart.
  double spread;
  /// The share of a value that counts as nothing.
  double precision;

  bool is_negligible(double change, double value) const {
    return change <= precision * std::max(std::abs(value), std::min(1.0, spread));
  }
  /// Whether a method at this value would need very many such gains to catch up.
  bool is_hopeless(double gain, double value) const { return gain < 1e-3 * (value - rival.value); }
};

class Method {
 public:
  enum class Status { running, converged, given_up };

  virtual ~Method() = default;
  Status status() const { return status_; }

  /// How many candidates its next generation has.
  virtual Index size() const = 0;
  /// Changes nothing that is saved, so it may be repeated.
  virtual void propose(const Trials& trials) = 0;
  virtual void accept(const Trials& trials, const Outlook& outlook) = 0;
  /// Restores into a method that was made with the same arguments.
  virtual void archive(Archive& archive) = 0;

 protected:
  Status status_ = Status::running;
};

/// One that makes its candidates on the host.
class HostMethod : public Method {
 public:
  explicit HostMethod(const Domain& domain) : domain_(domain) {}

  Index size() const final { return std::ssize(rows_) / domain_.size(); }
  void propose(const Trials& trials) final;
  void accept(const Trials& trials, const Outlook& outlook) final;

 protected:
  /// Takes the fitness of `rows_`, and sets the next rows or the status.
  virtual void learn(const std::vector<Fitness>& fitness, const Outlook& outlook) = 0;

  /// Adds a copy of these genes to `rows_`, to be changed.
  double* add_row(const std::vector<double>& genes) { return &*rows_.insert(rows_.end(), genes.begin(), genes.end()); }
  double gene_of(Index row, int gene) const { return rows_[row * domain_.size() + gene]; }
  Candidate candidate(Index row, const std::vector<Fitness>& fitness) const {
    const auto first = rows_.begin() + row * domain_.size();
    return {std::vector<double>(first, first + domain_.size()), fitness[row]};
  }
  static Index best_of(const std::vector<Fitness>& fitness) {
    return std::min_element(fitness.begin(), fitness.end(),
                            [](const Fitness& a, const Fitness& b) { return a.beats(b); }) -
           fitness.begin();
  }

  const Domain& domain_;
  std::vector<double> rows_;
};

/// One use of a method.
struct Run {
  enum class Kind { none, sample, descent, scan, cmaes, islands };

  Kind kind = Kind::none;
  /// Which of the search's runs it is, for its random numbers.
  Index number = 0;
  /// It ends after so many evaluations.
  Index limit = 0;
  Candidate origin;
  Index population = 0;
  /// For CMA-ES, the first step size as a share of the ranges.
  double sigma = 0;

  Index spent = 0;
  Candidate best;

  void archive(Archive& archive) { archive(kind, number, limit, origin, population, sigma, spent, best); }
};

/// Both move the real genes from a feasible origin down to a local minimum.
std::unique_ptr<Method> make_quasi_newton(const Domain& domain, const Candidate& origin);
std::unique_ptr<Method> make_levenberg_marquardt(const Domain& domain, const Candidate& origin,
                                                 const LeastSquares& squares);

/// The candidates that it tries for each gene, at most.
inline constexpr Index scan_cost = 80;
std::unique_ptr<Method> make_coordinate_scan(const Domain& domain, const Candidate& origin, const RandomStream& random);

std::unique_ptr<Method> make_cmaes(const Domain& domain, const Run& run, bool is_diagonal, const RandomStream& random);

/// The plan's algorithm, with all islands on every rank. Its size is 0 once the plan's budget is spent.
std::unique_ptr<Method> make_islands(const Space& space, Plan plan);

}  // namespace quinkit::evolve
