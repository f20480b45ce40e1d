// Limited-memory BFGS within bounds, on finite differences. A gradient's candidates are evaluated together. Slopes and
// moves are measured in the widths of the ranges.

#include <numeric>

#include "solvers/evolve/search/method.hpp"

namespace quinkit::evolve {
namespace {

using Values = std::vector<double>;

double dot(const Values& a, const Values& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

void add_multiple(Values& sum, double factor, const Values& term) {
  for (std::size_t at = 0; at < sum.size(); ++at) sum[at] += factor * term[at];
}

double largest(const Values& values) {
  return std::accumulate(values.begin(), values.end(), 0.0,
                         [](double most, double value) { return std::max(most, std::abs(value)); });
}

/// A move, and what it did to the gradient.
struct Secant {
  Values move;
  Values change;

  void archive(Archive& archive) { archive(move, change); }
};

class QuasiNewton final : public HostMethod {
 public:
  QuasiNewton(const Domain& domain, Candidate origin) : HostMethod(domain), at_(std::move(origin)) { probe(); }

  void archive(Archive& archive) override {
    archive(rows_, at_, is_probing_, is_central_, has_retried_, is_smooth_, is_constrained_, gradient_, move_, secants_,
            direction_, length_, tries_, found_, found_length_, idle_moves_, hopeless_moves_);
  }

 private:
  static constexpr std::size_t most_secants = 50;
  /// A line is tried at a length and at this share of it.
  static constexpr double shorter = 1.0 / 3;

  void learn(const std::vector<Fitness>& fitness, const Outlook& outlook) override {
    if (!is_probing_) return follow_line(fitness, outlook);
    take_gradient(fitness, outlook);
    start_line(outlook);
  }

  /// Forward differences serve until they are too coarse.
  void probe() {
    is_probing_ = true;
    rows_.clear();
    for (const int j : domain_.reals) {
      const double x = at_.genes[j];
      const double size = std::clamp(std::abs(x), 1e-2 * domain_.width(j), domain_.width(j));
      const double step = std::max((is_central_ ? 1e-5 : 3e-8) * size, 1e-14 * std::abs(x));
      add_row(at_.genes)[j] = domain_.clamped(j, is_central_ || x + step <= domain_.high[j] ? x + step : x - step);
      if (is_central_) add_row(at_.genes)[j] = domain_.clamped(j, x - step);
    }
  }

  void take_gradient(const std::vector<Fitness>& fitness, const Outlook& outlook) {
    Values gradient;
    double bend = 0;
    Index row = 0;
    for (const int j : domain_.reals) {
      const std::pair here{at_.genes[j], at_.fitness.value};
      const auto next_probe = [&] {
        const std::pair there{gene_of(row, j), fitness[row].value};
        ++row;
        return std::isfinite(there.second) ? there : here;
      };
      const auto [x, value] = next_probe();
      const auto [other_x, other_value] = is_central_ ? next_probe() : here;
      gradient.push_back(x == other_x ? 0 : (value - other_value) / ((x - other_x) / domain_.width(j)));
      if (x != here.first && other_x != here.first)
        bend = std::max(bend, std::abs(value + other_value - 2 * here.second));
    }
    // A plateau or a kink stops the descent without being a minimum.
    is_smooth_ = bend <= 1e-7 * outlook.spread &&
                 std::ranges::any_of(fitness, [&](const Fitness& each) { return each.value != at_.fitness.value; });
    if (!move_.empty()) {
      if (secants_.size() == most_secants) secants_.erase(secants_.begin());
      secants_.push_back({std::move(move_), gradient});
      add_multiple(secants_.back().change, -1, gradient_);
      move_.clear();
    }
    gradient_ = std::move(gradient);
  }

  /// Without the genes that a bound holds.
  Values unblocked(Values values) const {
    for (std::size_t k = 0; k < values.size(); ++k) {
      if (domain_.is_blocked(domain_.reals[k], at_.genes[domain_.reals[k]], gradient_[k])) values[k] = 0;
    }
    return values;
  }

  /// By the two-loop recursion.
  void choose_direction() {
    std::vector<Secant> used;
    for (const Secant& secant : secants_) {
      used.push_back({unblocked(secant.move), unblocked(secant.change)});
      if (!(dot(used.back().move, used.back().change) > 0)) used.pop_back();
    }
    direction_.assign(gradient_.size(), 0);
    add_multiple(direction_, -1, unblocked(gradient_));
    Values shares(used.size());
    for (std::size_t at = used.size(); at-- > 0;) {
      shares[at] = dot(used[at].move, direction_) / dot(used[at].move, used[at].change);
      add_multiple(direction_, -shares[at], used[at].change);
    }
    // The flattest curvature seen, since a step that is too long is mended sooner than one that is too short.
    double scale = used.empty() ? 0.1 / largest(direction_) : 0;
    for (const Secant& secant : used)
      scale = std::max(scale, dot(secant.move, secant.change) / dot(secant.change, secant.change));
    for (double& value : direction_) value *= scale;
    for (std::size_t at = 0; at < used.size(); ++at)
      add_multiple(direction_, shares[at] - dot(used[at].change, direction_) / dot(used[at].move, used[at].change),
                   used[at].move);
  }

  void start_line(const Outlook& outlook) {
    choose_direction();
    const double slope = dot(gradient_, direction_);
    if (!(slope < 0 && std::isfinite(slope))) return falter(outlook);
    found_ = at_;
    tries_ = 0;
    is_constrained_ = false;
    try_line(1);
  }

  void try_line(double length) {
    is_probing_ = false;
    length_ = std::min(length, 1 / largest(direction_));
    rows_.clear();
    for (const double share : {1.0, shorter}) {
      double* const row = add_row(at_.genes);
      for (std::size_t k = 0; k < direction_.size(); ++k) {
        const int j = domain_.reals[k];
        row[j] = domain_.clamped(j, row[j] + share * length_ * direction_[k] * domain_.width(j));
      }
    }
  }

  void follow_line(const std::vector<Fitness>& fitness, const Outlook& outlook) {
    const Index best = best_of(fitness);
    const bool is_better = fitness[best].beats(found_.fitness);
    if (is_better) {
      found_ = candidate(best, fitness);
      found_length_ = best == 0 ? length_ : shorter * length_;
    }
    is_constrained_ = is_constrained_ || fitness[0].violation > 0;
    const bool has_gained = found_.fitness.beats(at_.fitness);
    const double length = has_gained ? found_length_ : shorter * length_;
    const double fall = -dot(gradient_, direction_) * length;
    const double curve = (has_gained ? found_.fitness : fitness[1]).value - at_.fitness.value + fall;
    // Where a parabola through what is known has its minimum, as a share of that length.
    const double share = curve > 0 ? std::clamp(fall / (2 * curve), 0.01, 30.0) : 30;
    ++tries_;
    if (!has_gained) {
      const bool is_futile = tries_ == 6 || outlook.is_negligible(fall, at_.fitness.value);
      return is_futile ? falter(outlook) : try_line(length * std::min(share, 0.3));
    }
    if (is_better && tries_ < 4 && (share < 0.6 || share > 1.8)) return try_line(length * share);
    move(outlook);
  }

  void move(const Outlook& outlook) {
    const double gain = at_.fitness.value - found_.fitness.value;
    for (const int j : domain_.reals) move_.push_back((found_.genes[j] - at_.genes[j]) / domain_.width(j));
    at_ = found_;
    idle_moves_ = outlook.is_negligible(gain, at_.fitness.value) ? idle_moves_ + 1 : 0;
    hopeless_moves_ = outlook.is_hopeless(gain, at_.fitness.value) ? hopeless_moves_ + 1 : 0;
    if (hopeless_moves_ == 4) status_ = Status::given_up;
    if (idle_moves_ >= 2) return falter(outlook);
    probe();
  }

  /// Goes on with finer differences, then once without what it has learned, and then ends.
  void falter(const Outlook& outlook) {
    move_.clear();
    const bool is_stationary = !is_constrained_ && largest(unblocked(gradient_)) <= 1e-4 * outlook.spread;
    if (is_central_ && (is_stationary || has_retried_))
      status_ = is_stationary && is_smooth_ ? Status::converged : Status::given_up;
    if (is_central_) secants_.clear();
    has_retried_ = is_central_;
    is_central_ = true;
    probe();
  }

  Candidate at_;
  bool is_probing_ = true;
  bool is_central_ = false;
  bool has_retried_ = false;
  bool is_smooth_ = false;
  /// Whether the last line met a candidate that was infeasible.
  bool is_constrained_ = false;
  Values gradient_;
  Values move_;
  std::vector<Secant> secants_;
  Values direction_;
  double length_ = 0;
  Index tries_ = 0;
  Candidate found_;
  double found_length_ = 0;
  Index idle_moves_ = 0;
  Index hopeless_moves_ = 0;
};

}  // namespace

std::unique_ptr<Method> make_quasi_newton(const Domain& domain, const Candidate& origin) {
  return std::make_unique<QuasiNewton>(domain, origin);
}

}  // namespace quinkit::evolve
