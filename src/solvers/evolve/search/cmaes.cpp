// One run of CMA-ES with the active update, after Hansen's tutorial (2016). It samples by a Cholesky factor in place of
// eigenvectors (Krause, Arbonès and Igel, 2016), and its diagonal form has the rates of Ros and Hansen (2008).

#include "solvers/evolve/linear_algebra.hpp"
#include "solvers/evolve/search/method.hpp"
#include "solvers/evolve/search/offspring.hpp"

namespace quinkit::evolve {
namespace {

/// The tutorial's default weights and learning rates.
struct Constants {
  Constants(double n, Index members, bool is_diagonal) : weights(members) {
    double sums[2] = {};
    double squares[2] = {};
    for (Index rank = 0; rank < members; ++rank) {
      const double weight = weights[rank] = std::log(static_cast<double>(members + 1) / 2) - std::log(rank + 1);
      sums[weight < 0 ? 1 : 0] += std::abs(weight);
      squares[weight < 0 ? 1 : 0] += weight * weight;
    }
    mu_eff = sums[0] * sums[0] / squares[0];
    const double speed = is_diagonal ? (n + 2) / 3 : 1;
    c_c = (4 + mu_eff / n) / (n + 4 + 2 * mu_eff / n);
    c_sigma = (mu_eff + 2) / (n + mu_eff + 3);
    damping = 1 + 2 * std::max(0.0, std::sqrt((mu_eff - 1) / (n + 1)) - 1) + c_sigma;
    c_1 = speed * 2 / ((n + 1.3) * (n + 1.3) + mu_eff);
    c_mu = std::min(0.999 - c_1, speed * 2 * (mu_eff + 1 / mu_eff - 1.75) / ((n + 2) * (n + 2) + mu_eff));
    const double negative = std::min(
        {1 + c_1 / c_mu, 1 + 2 * sums[1] * sums[1] / squares[1] / (mu_eff + 2), (1 - c_1 - c_mu) / (n * c_mu)});
    for (double& weight : weights) weight *= weight < 0 ? negative / sums[1] : 1 / sums[0];
    weight_sum = 1 - negative;
    expected_length = std::sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n * n));
    factoring_gap = std::max<Index>(1, static_cast<Index>(0.3 / (n * (c_1 + c_mu))));
    window = 10 + static_cast<Index>(30 * n / static_cast<double>(members));
    patience = 100 + static_cast<Index>(100 * std::pow(n, 1.5) / static_cast<double>(members));
  }

  std::vector<double> weights;
  double weight_sum;
  double mu_eff;
  double c_c;
  double c_sigma;
  double damping;
  double c_1;
  double c_mu;
  double expected_length;
  // In generations: between factorings, over which progress is judged, and without a better value before giving up.
  Index factoring_gap;
  Index window;
  Index patience;
};

class Cmaes final : public Method {
 public:
  Cmaes(const Domain& domain, const Run& run, bool is_diagonal, const RandomStream& random)
      : domain_(domain),
        n_(std::ssize(domain.free)),
        is_diagonal_(is_diagonal),
        constants_(static_cast<double>(n_), run.population, is_diagonal),
        offspring_(make_offspring(domain, constants_.weights, is_diagonal, random)),
        covariance_(is_diagonal ? n_ : n_ * n_),
        path_(n_),
        sigma_path_(n_) {
    for (const int j : domain.free) {
      mean_.push_back(unfolded(domain.clamped(j, run.origin.genes[j]), domain.low[j], domain.high[j]));
      sizes_.push_back(run.sigma * domain.width(j));
    }
    for (Index k = 0; k < n_; ++k) covariance_[on_diagonal(k)] = 1;
    factor_ = covariance_;
    offspring_->set_factor(factor_);
    limit_sizes();
  }

  Index size() const override { return std::ssize(constants_.weights); }
  void propose(const Trials& trials) override { offspring_->draw(generation_, mean_, sizes_, trials); }

  void accept(const Trials& trials, const Outlook& outlook) override {
    const Moments moments = offspring_->moments(trials);
    ++generation_;
    update(moments);
    if (generation_ % constants_.factoring_gap == 0) factor();
    limit_sizes();
    judge(moments.best, outlook);
  }

  void archive(Archive& archive) override {
    archive(generation_, mean_, sizes_, covariance_, factor_, path_, sigma_path_, recent_, best_, improved_at_);
    offspring_->set_factor(factor_);
  }

 private:
  Index on_diagonal(Index k) const { return is_diagonal_ ? k : k * (n_ + 1); }

  std::vector<double> step_of(const std::vector<double>& normal) const {
    std::vector<double> step(n_);
    for (Index k = 0; k < n_; ++k) {
      const double* const row = &factor_[on_diagonal(k)];
      for (Index at = 0; at < (is_diagonal_ ? 1 : n_ - k); ++at) step[k + at] += normal[k] * row[at];
    }
    return step;
  }

  void update(const Moments& moments) {
    const Constants& c = constants_;
    const auto gain = [&](double rate) { return std::sqrt(rate * (2 - rate) * c.mu_eff); };
    double squared = 0;
    for (Index k = 0; k < n_; ++k) {
      sigma_path_[k] = (1 - c.c_sigma) * sigma_path_[k] + gain(c.c_sigma) * moments.mean[k];
      squared += sigma_path_[k] * sigma_path_[k];
    }
    const double length = std::sqrt(squared) / c.expected_length;
    // While the step size is still growing fast, the path would stretch the covariance too.
    const bool is_held =
        length / std::sqrt(1 - std::pow(1 - c.c_sigma, 2 * generation_)) >= 1.4 + 2 / static_cast<double>(n_ + 1);
    const double growth = std::exp(std::min(1.0, c.c_sigma / c.damping * (length - 1)));
    const std::vector<double> step = step_of(moments.mean);
    for (Index k = 0; k < n_; ++k) {
      path_[k] = (1 - c.c_c) * path_[k] + (is_held ? 0 : gain(c.c_c) * step[k]);
      mean_[k] += sizes_[k] * step[k];
      sizes_[k] *= growth;
    }
    const double kept = 1 + (is_held ? c.c_1 * c.c_c * (2 - c.c_c) : 0) - c.c_1 - c.c_mu * c.weight_sum;
    const double c_mu = c.c_mu;
    for (Index k = 0; k < n_; ++k) {
      const Index first = is_diagonal_ ? k : k * n_;
      const double pull = c.c_1 * path_[k];
      const double* const path = is_diagonal_ ? &path_[k] : path_.data();
      for (Index at = 0; at < (is_diagonal_ ? 1 : k + 1); ++at)  // only the lower triangle is factored
        covariance_[first + at] = kept * covariance_[first + at] + pull * path[at] + c_mu * moments.scatter[first + at];
    }
  }

  void factor() {
    for (Index k = 0; is_diagonal_ && k < n_; ++k) factor_[k] = std::sqrt(covariance_[k]);
    if (!is_diagonal_ && !cholesky(covariance_, n_, factor_)) status_ = Status::given_up;
    offspring_->set_factor(factor_);
  }

  /// No deviation exceeds a third of its range, and that of an integer stays large enough to change it now and then.
  void limit_sizes() {
    for (Index k = 0; k < n_; ++k) {
      const int j = domain_.free[k];
      const Gene& gene = domain_.genes[j];
      const double deviation = std::sqrt(covariance_[on_diagonal(k)]);
      if (gene.is_integer) {
        const double value = decoded(gene, folded(mean_[k], domain_.low[j], domain_.high[j]));
        const double unit = gene.is_logarithmic ? std::log1p(1 / value) : 1;
        sizes_[k] = std::max(sizes_[k], std::min(0.2, constants_.mu_eff / static_cast<double>(n_)) * unit / deviation);
      }
      sizes_[k] = std::min(sizes_[k], domain_.width(j) / 3 / deviation);
      if (!(deviation > 0 && std::isfinite(sizes_[k] * deviation + mean_[k]))) status_ = Status::given_up;
    }
  }

  void judge(const Fitness& best, const Outlook& outlook) {
    if (best.beats(best_)) {
      best_ = best;
      improved_at_ = generation_;
    }
    if (generation_ - improved_at_ > constants_.patience) status_ = Status::given_up;
    // With constraints, whole generations may be infeasible on the way to a feasible minimum.
    if (best.violation > 0) return;
    recent_.push_back(best.value);
    if (std::ssize(recent_) <= constants_.window) return;
    recent_.erase(recent_.begin());
    const auto [lowest, highest] = std::ranges::minmax(recent_);
    if (outlook.is_hopeless(highest - lowest, lowest)) status_ = Status::given_up;
    if (lowest == highest || outlook.is_negligible(highest - lowest, lowest)) status_ = Status::converged;
  }

  const Domain& domain_;
  Index n_;
  bool is_diagonal_;
  Constants constants_;
  std::unique_ptr<Offspring> offspring_;
  Index generation_ = 0;
  std::vector<double> mean_;
  /// The step size, for each gene.
  std::vector<double> sizes_;
  std::vector<double> covariance_;
  std::vector<double> factor_;
  std::vector<double> path_;
  std::vector<double> sigma_path_;
  /// The best values of the latest generations.
  std::vector<double> recent_;
  Fitness best_{HUGE_VAL, HUGE_VAL};
  Index improved_at_ = 0;
};

}  // namespace

std::unique_ptr<Method> make_cmaes(const Domain& domain, const Run& run, bool is_diagonal, const RandomStream& random) {
  return std::make_unique<Cmaes>(domain, run, is_diagonal, random);
}

}  // namespace quinkit::evolve
