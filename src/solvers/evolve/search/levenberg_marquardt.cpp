// Levenberg-Marquardt within bounds, with Moré's scaling. A generation tries several dampings at once.

#include "solvers/evolve/least_squares.hpp"
#include "solvers/evolve/linear_algebra.hpp"
#include "solvers/evolve/search/method.hpp"

namespace quinkit::evolve {
namespace {

class LevenbergMarquardt final : public HostMethod {
 public:
  LevenbergMarquardt(const Domain& domain, Candidate origin, const LeastSquares& squares)
      : HostMethod(domain),
        squares_(squares),
        count_(std::ssize(domain.reals)),
        at_(std::move(origin)),
        scales_(count_) {
    linearise();
    try_dampings();
  }

  void archive(Archive& archive) override {
    archive(rows_, at_, factor_, scales_, damping_, hopeless_moves_, is_constrained_);
  }

 private:
  static constexpr Index dampings = 6;

  double damping(Index row) const { return damping_ * std::pow(10, row - 3); }

  void learn(const std::vector<Fitness>& fitness, const Outlook& outlook) override {
    const Index best = best_of(fitness);
    const double gain = at_.fitness.value - fitness[best].value;
    if (fitness[best].beats(at_.fitness) && gain > 1e-15 * at_.fitness.value) {
      at_ = candidate(best, fitness);
      damping_ = std::max(damping(best), 1e-22);
      hopeless_moves_ = outlook.is_hopeless(gain, at_.fitness.value) ? hopeless_moves_ + 1 : 0;
      if (hopeless_moves_ == 5) status_ = Status::given_up;
      linearise();
    } else {
      damping_ *= std::pow(10, dampings);
      is_constrained_ = is_constrained_ || fitness.front().violation > 0;
      if (damping_ > 1e8) status_ = is_constrained_ ? Status::given_up : Status::converged;
    }
    try_dampings();
  }

  /// By the genes as they are searched, and without those that a bound holds.
  void linearise() {
    const std::vector<double> parameters = domain_.decode(at_.genes);
    factor_ = squares_.linearise(parameters, domain_.reals);
    for (Index k = 0; k < count_; ++k) {
      const int j = domain_.reals[k];
      double slope = 0;
      double length = 0;
      for (Index row = 0; row <= k; ++row) {
        double& entry = factor_[row * (count_ + 1) + k];
        if (domain_.genes[j].is_logarithmic) entry *= parameters[j];
        slope += entry * factor_[row * (count_ + 1) + count_];
        length = std::hypot(length, entry);
      }
      scales_[k] = std::max(scales_[k], length);
      for (Index row = 0; row <= k && domain_.is_blocked(j, at_.genes[j], slope); ++row)
        factor_[row * (count_ + 1) + k] = 0;
    }
  }

  void try_dampings() {
    rows_.clear();
    std::vector<double> damped = factor_;
    damped.resize((2 * count_ + 1) * (count_ + 1));
    for (Index number = 0; number < dampings; ++number) {
      for (Index k = 0; k < count_; ++k)
        damped[(count_ + 1 + k) * (count_ + 1) + k] = scales_[k] > 0 ? std::sqrt(damping(number)) * scales_[k] : 1;
      const std::vector<double> step = least_squares_solution(triangular_factor(damped, count_ + 1), count_ + 1);
      double* const row = add_row(at_.genes);
      for (Index k = 0; k < count_; ++k) {
        const int j = domain_.reals[k];
        if (!std::isnan(step[k])) row[j] = domain_.clamped(j, row[j] - step[k]);
      }
    }
  }

  const LeastSquares& squares_;
  Index count_;
  Candidate at_;
  std::vector<double> factor_;
  std::vector<double> scales_;
  double damping_ = 1;
  Index hopeless_moves_ = 0;
  /// Whether a step has failed for being infeasible.
  bool is_constrained_ = false;
};

}  // namespace

std::unique_ptr<Method> make_levenberg_marquardt(const Domain& domain, const Candidate& origin,
                                                 const LeastSquares& squares) {
  return std::make_unique<LevenbergMarquardt>(domain, origin, squares);
}

}  // namespace quinkit::evolve
