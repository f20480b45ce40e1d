#include "solvers/evolve/search/schedule.hpp"

#include <array>

#include "solvers/evolve/verdict.hpp"

namespace quinkit::evolve {
namespace {

using Kind = Run::Kind;

/// A gradient has a candidate for each parameter, and so takes memory by their square.
constexpr Index most_descending = 1000;
/// A sample is made on the host, and only chooses where to begin.
constexpr Index most_sampled = 1000;
/// Of a generation that a restart has grown.
constexpr Index most_values = 20'000'000;

}  // namespace

bool Schedule::can_descend(const Candidate& origin, Index left) const {
  const Index reals = std::ssize(domain_.reals);
  return origin.fitness.violation == 0 && std::isfinite(origin.fitness.value) && reals > 0 &&
         reals <= most_descending && left >= (is_fit_ ? 6 : reals + 2);
}

Index Schedule::reserve() const {
  if (!plan_.is_polished) return 0;
  const Index start = plan_.has_islands() ? plan_.members : 0;
  return std::min({plan_.budget() / 10, plan_.budget() - start, 300 * (free() + 2)});
}

Run Schedule::polish(const Candidate& best, Index left, Kind after) {
  const Index limit = plan_.evaluations ? left : reserve();
  if (after == Kind::none && can_descend(best, left)) return {Kind::descent, runs_++, limit, best};
  // The other algorithms go on with CMA-ES anyway.
  if (after == Kind::cmaes || !plan_.has_islands() || free() == 0) return {};
  return {Kind::cmaes, runs_++, limit, best, usual_offspring(free()), 1e-3};
}

Run Schedule::sample(Index left) const {
  const Index usual = plan_.algorithm == Algorithm::cmaes ? most_sampled
                      : is_fit_ && runs_ > 0              ? free() + 2
                                                          : std::clamp<Index>(plan_.budget() / 20, 4, 4 * free() + 4);
  const Index given = runs_ == 0 ? std::ssize(plan_.initial) / domain_.size() : 0;
  return {
      .kind = Kind::sample, .limit = 1, .population = std::min(left, std::max(given, std::min(usual, plan_.members)))};
}

/// BIPOP (Hansen, 2009): runs with a growing population take turns with small ones whose steps start short. Where
/// descents do much of the small ones' work, the population starts larger and grows faster.
Run Schedule::restart(const Candidate& best, Index left) {
  const bool is_alone = plan_.algorithm == Algorithm::cmaes;
  const auto least = static_cast<double>(is_alone ? plan_.members : usual_offspring(free()));
  // A population that is too large would not converge in what is left, and the first leaves room for a second.
  const auto most = static_cast<double>(std::min(left / (20 * free() + 50), most_values / domain_.size()));
  const double grown = least * (is_alone ? std::pow(2, large_runs_) : std::pow(3, large_runs_ + 1));
  const double large = std::max(least, std::min(large_runs_ == 0 ? most / 2 : most, grown));
  Run run{Kind::cmaes, 0, Plan::unlimited, best, static_cast<Index>(large), 0.2};
  is_small_ = large_runs_ > 1 && small_spent_ * (is_alone ? 1 : 4) < spent_[restarts] - small_spent_;
  if (large_runs_ > 0) {
    const RandomStream random = RandomStream(plan_.seed, "restart").branch(runs_);
    run.origin = {domain_.latin_hypercube(random, 1, {})};
    const std::array<double, 4> draws = random.uniforms(2);
    if (is_small_) {
      run.population = static_cast<Index>(least * std::pow(std::max(1.0, large / least / 2), draws[0] * draws[0]));
      run.sigma *= std::pow(10, -2 * draws[1]);
    }
  }
  if (!is_small_) ++large_runs_;
  return run;
}

/// The one that is furthest behind its share.
Schedule::Family Schedule::choose_family(const Candidate& best, Index left) const {
  if (plan_.algorithm == Algorithm::cmaes) return restarts;
  // A second descent is the cheapest check of the first.
  if (plan_.ends_on_agreement && is_smooth_ && runs_ == 2) return starts;
  const bool is_rugged = plan_.is_constrained || domain_.reals.size() < domain_.free.size();
  const bool has_moved = !is_level(scanned_, best.fitness, 1);
  std::array<double, families> shares{};
  shares[starts] = can_descend(best, left) ? (is_fit_ ? 1.0 : 0.12) : 0;
  shares[restarts] = 0.6;
  shares[scans] = (has_moved || is_fit_) && left >= (scan_cost + 20) * free() ? (is_fit_ ? 1.0 : 0.12) : 0;
  shares[lshade] = spent_[lshade] == 0 && left >= (is_rugged ? 500 : 3000) * free() ? 1 : 0;
  Family chosen = restarts;
  for (const Family other : {starts, scans, lshade}) {
    if (static_cast<double>(spent_[other]) * shares[chosen] < static_cast<double>(spent_[chosen]) * shares[other])
      chosen = other;
  }
  return chosen;
}

Run Schedule::choose(const Candidate& best, Index left) {
  if (plan_.has_islands()) return {.kind = Kind::islands, .limit = Plan::unlimited, .population = plan_.members};
  if (runs_ == 0) return sample(left);
  const bool is_start = last_.kind == Kind::sample || (last_.kind == Kind::scan && last_.best.fitness.beats(scanned_));
  if (plan_.algorithm == Algorithm::automatic && is_start && can_descend(last_.best, left / 2))
    return {Kind::descent, 0, is_fit_ ? std::min<Index>(3000, left / 2) : left / 2, last_.best};
  family_ = choose_family(best, left);
  if (family_ == starts) return sample(left);
  if (family_ == restarts) return restart(best, left);
  if (family_ == scans) {
    // A fit has the budget to try from many of its local minima.
    const Candidate& origin = is_fit_ && last_.kind == Kind::descent ? last_.best : best;
    scanned_ = origin.fitness;
    return {Kind::scan, 0, Plan::unlimited, origin};
  }
  return {
      .kind = Kind::islands, .limit = left / 2, .population = std::min(plan_.members, std::max<Index>(20, left / 600))};
}

Run Schedule::next(const Candidate& best, Index left) {
  Run run = choose(best, left);
  run.number = runs_++;
  return run;
}

void Schedule::note_end(const Run& run, bool has_converged) {
  spent_[family_] += run.spent;
  if (run.kind == Kind::cmaes && is_small_) small_spent_ += run.spent;
  is_smooth_ = run.kind == Kind::descent && has_converged;
  last_ = run;
}

}  // namespace quinkit::evolve
