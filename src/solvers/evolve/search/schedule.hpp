#pragma once

#include "solvers/evolve/search/method.hpp"

namespace quinkit::evolve {

/// Chooses each run of a search, from the plan and from how the runs before it ended.
class Schedule {
 public:
  /// `is_fit` says that descents are by Levenberg-Marquardt.
  Schedule(const Plan& plan, const Domain& domain, bool is_fit) : plan_(plan), domain_(domain), is_fit_(is_fit) {}

  /// `left` counts the evaluations.
  Run next(const Candidate& best, Index left);
  void note_end(const Run& run, bool has_converged);

  /// The evaluations that are kept for the polish.
  Index reserve() const;
  /// The polish's run after one of this kind, if there is any.
  Run polish(const Candidate& best, Index left, Run::Kind after);

  void archive(Archive& archive) {
    archive(runs_, last_, family_, spent_, is_smooth_, large_runs_, is_small_, small_spent_, scanned_);
  }

 private:
  /// What shares the budget. A descent belongs to the run that it follows.
  enum Family { starts, restarts, scans, lshade, families };

  Index free() const { return std::ssize(domain_.free); }
  bool can_descend(const Candidate& origin, Index left) const;
  Family choose_family(const Candidate& best, Index left) const;
  Run sample(Index left) const;
  Run restart(const Candidate& best, Index left);
  Run choose(const Candidate& best, Index left);

  const Plan& plan_;
  const Domain& domain_;
  bool is_fit_;
  Index runs_ = 0;
  Run last_;
  Family family_ = starts;
  std::vector<Index> spent_ = std::vector<Index>(families);
  /// Whether the last run was a descent that converged.
  bool is_smooth_ = false;
  Index large_runs_ = 0;
  bool is_small_ = false;
  Index small_spent_ = 0;
  /// Where the last scan began.
  Fitness scanned_{HUGE_VAL, HUGE_VAL};
};

}  // namespace quinkit::evolve
