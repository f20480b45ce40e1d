#pragma once

// Chooses settings for a target recall. A model proposes a scheme; a trial on the sample then sets `rerank`, or shows
// how far the model is off, and it proposes again. All members are collective, and give the same on any ranks.

#include "core/steps.hpp"
#include "solvers/neighbors/hashing/searcher.hpp"
#include "solvers/neighbors/tuning/planner.hpp"
#include "solvers/neighbors/tuning/recall.hpp"

namespace quinkit::neighbors {

class Tuner {
 public:
  Tuner(const SharedRows& data, const SharedRows& queries, const SearchSpec& spec);

  /// With a threshold, it needs no trial.
  Scheme propose(const Pause& pause);

  struct Verdict {
    Scheme scheme;
    bool needs_trial = false;
  };
  /// The searcher has the tables of `scheme`.
  Verdict try_out(Searcher& searcher, const Scheme& scheme, const Pause& pause);

  void save(Arrays& state) const;
  void restore(const SavedState& saved);

 private:
  Plan exact_plan() const;
  double may_miss() const { return 1 - spec_.recall.value_or(1); }
  /// For each rung, the share that the sample missed, plus one standard error.
  std::vector<double> measure(Searcher& searcher, const std::vector<Index>& ladder, const Pause& pause) const;

  const SharedRows& data_;
  /// The data itself, if too few queries are given to tune a saved index on.
  const SharedRows& queries_;
  SearchSpec spec_;
  Costs costs_;
  std::vector<Row> sample_;
  std::vector<Truth> truths_;
  Profile profile_;
  /// How many times more the last trial missed than the model foresaw; 0 before the first.
  double optimism_ = 0;
};

}  // namespace quinkit::neighbors
