#pragma once

// A search of dense rows as a series of steps: planning, finding the rows' cells, answering, and refining a graph.

#include "solvers/neighbors/dense/answers.hpp"
#include "solvers/neighbors/dense/planner.hpp"
#include "solvers/neighbors/dense/refiner.hpp"
#include "solvers/neighbors/saved_index.hpp"

namespace quinkit::neighbors::dense {

class DenseSearch final : public SearchMethod {
 public:
  /// For a graph or duplicates, `queries` is `data` itself. `kept` may be null.
  DenseSearch(const SharedRows& data, const SharedRows& queries, const SearchSpec& spec,
              std::shared_ptr<const SavedCells> kept);

  /// Whether a state is one of its own, or else one of a search by hashing.
  static bool can_restore(const SavedState& saved) { return saved.has("cells/position"); }

  bool has_work() const override { return position_.phase != Phase::finished; }
  void step(const Pause& pause) override;
  Progress progress() const override;
  Arrays state() override;
  Arrays settled_state() const override;
  void restore(const SavedState& saved) override;
  const Scheme& scheme() const override { return scheme_; }
  Answers& answers() const override { return *answers_; }

  /// Once it has answered; null if it has made none.
  std::shared_ptr<const SavedCells> cells() const;

 private:
  enum class Phase : Index { planning, assigning, answering, judging, refining, finished };

  struct Position {
    Phase phase = Phase::planning;
    Index taken = 0;
    /// Of the steps of answering, or of a round.
    Index done = 0;
    Index rounds = 0;
    /// In millionths, before the last round.
    Index missed = 0;
    Plan plan;
  };

  Index first_query() const { return spec_.earlier ? spec_.earlier->rows_in("groups") : 0; }
  bool refines() const { return position_.plan.probes_before_rounds > 0; }
  /// Returns the positions of the rows that are not idle.
  std::vector<Row> prepare();
  void plan(const Pause& pause);
  void take_up(Plan plan);
  void start_answers_if_ready();
  void answer(const Pause& pause);
  /// Ends the search, begins a round, or gives the rounds up.
  void judge(const Pause& pause);
  Index assigning_steps() const;
  /// Rounds that stall are followed by other assignments.
  bool are_assignments_settled() const { return answers_ && !refines(); }
  Arrays assignments() const;

  const SharedRows& data_;
  const SharedRows& queries_;
  SearchSpec spec_;
  std::shared_ptr<const SavedCells> kept_;
  std::optional<Joiner> joiner_;
  std::vector<Row> stand_ins_;
  std::optional<Sample> tuning_;
  Position position_;
  Scheme scheme_;
  Rows centroids_;
  /// The same, while rows are being assigned to them.
  std::optional<Party> centroid_party_;
  /// The data's, and the queries' unless those are the data. Exact search has neither, unless the first is to be kept.
  std::optional<Assignment> homes_;
  std::optional<Assignment> probes_;
  std::unique_ptr<Schedule> schedule_;
  std::unique_ptr<Answers> answers_;
  std::optional<Refiner> refiner_;
};

}  // namespace quinkit::neighbors::dense
