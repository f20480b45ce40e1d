#include "solvers/neighbors/dense/search.hpp"

#include "solvers/neighbors/dense/copies.hpp"

namespace quinkit::neighbors::dense {

DenseSearch::DenseSearch(const SharedRows& data, const SharedRows& queries, const SearchSpec& spec,
                         std::shared_ptr<const SavedCells> kept)
    : data_(data), queries_(queries), spec_(spec), kept_(std::move(kept)) {
  if (kept_ && kept_->centroids.empty()) kept_.reset();
  if (spec.scheme && spec.scheme->rounds > 0 && (&data != &queries || spec.threshold))
    throw OptionError("rounds", "is only for the neighbours of the data's own rows; remove it");
}

std::vector<Row> DenseSearch::prepare() {
  joiner_.emplace(data_, queries_, spec_.kernel);
  stand_ins_ = find_stand_ins(data_, spec_.threshold ? 1 : spec_.neighbors + 1, first_query(), spec_.kernel);
  const std::vector<double> squares = data_.local().squares.to_vector();
  std::vector<Row> active;
  std::vector<Row> idle;
  for (Row at = 0; at < std::ssize(squares); ++at) {
    const bool has_place = data_.local().layout.is_euclidean || squares[at] > 0;
    (has_place && stand_ins_[at] == data_.first() + at ? active : idle).push_back(at);
  }
  joiner_->data_pool()->idle(idle);
  return active;
}

void DenseSearch::plan(const Pause& pause) {
  std::vector<Row> active = prepare();
  Planner planner(joiner_.value(), spec_, std::move(active), first_query());
  centroids_ = kept_ ? rows_from(data_.local().layout, kept_->centroids) : planner.train(pause);
  take_up(planner.choose_probes(centroids_, kept_ != nullptr, pause));
  tuning_ = std::move(planner.sample);
  start_answers_if_ready();
}

void DenseSearch::take_up(Plan plan) {
  const Joiner& joiner = joiner_.value();
  position_ = Position{Phase::assigning, position_.taken, 0, 0, 0, plan};
  refiner_.reset();
  answers_.reset();
  homes_.reset();
  const Index probes = refines() ? plan.probes_before_rounds : plan.probes;
  scheme_ = probes > 0 ? Scheme{.probes = probes, .partitions = centroids_.count()} : Scheme();
  if (probes > 0 || (spec_.keeps_index && centroids_.count() > 0)) {
    const bool all_probe = probes > 0 && joiner.is_graph() && first_query() == 0;
    homes_.emplace(data_, joiner.data_pool(), joiner.is_graph() ? std::max<Index>(probes, 1) : 1);
    joiner.data_pool()->want(Range(), 0, 0);
    if (kept_ && !all_probe) homes_->keep_homes(kept_->homes);
  }
  if (probes > 0 && !joiner.is_graph()) probes_.emplace(queries_, joiner.query_pool(), probes);
}

Index DenseSearch::assigning_steps() const {
  return (homes_ ? homes_->steps_left() : 0) + (probes_ ? probes_->steps_left() : 0);
}

void DenseSearch::start_answers_if_ready() {
  if (assigning_steps() > 0) return;
  centroid_party_.reset();
  Joiner& joiner = joiner_.value();
  joiner.data_pool()->want(Range(), 0, 0);
  schedule_ = scheme_.is_exact() ? schedule_all_pairs(joiner, first_query())
                                 : schedule_cells(joiner, centroids_.count(), homes_.value(),
                                                  probes_ ? *probes_ : homes_.value(), first_query());
  const Means means{joiner, *schedule_, stand_ins_};
  answers_ = spec_.threshold
                 ? find_duplicates(means, spec_)
                 : find_neighbors(means, spec_, refines() ? refined_width(spec_.neighbors) : spec_.neighbors);
  position_.phase = Phase::answering;
}

void DenseSearch::answer(const Pause& pause) {
  position_.done += answers_->step(position_.done, pause);
  if (position_.done == answers_->steps()) position_.phase = refines() ? Phase::judging : Phase::finished;
}

void DenseSearch::judge(const Pause& pause) {
  Joiner& joiner = joiner_.value();
  scheme_.rounds = position_.rounds;
  bool is_enough = spec_.scheme && position_.rounds == spec_.scheme->rounds;
  if (!spec_.scheme) {
    if (!tuning_) tuning_.emplace(joiner, spec_, Use::tuning, pause);
    const Pool& pool = *joiner.data_pool();
    const auto list_of = [&](Row at) {
      const bool is_copy = stand_ins_[at] != data_.first() + at;
      return pool.lists().to_vector(is_copy ? Range() : Range{at * pool.width(), (at + 1) * pool.width()});
    };
    const double missed = share_missed(tuning_->misses(list_of), true);
    is_enough = missed <= 1 - spec_.recall.value_or(1);
    const auto millionths = static_cast<Index>(1e6 * missed);
    if (!is_enough && position_.rounds > 0 && 20 * millionths > 19 * position_.missed) {
      take_up(Plan{position_.plan.probes});
      return start_answers_if_ready();
    }
    position_.missed = millionths;
  }
  position_.phase = is_enough ? Phase::finished : Phase::refining;
  if (is_enough) return refiner_.reset();
  if (!refiner_) refiner_.emplace(joiner, spec_.seed);
  refiner_->begin_round(position_.rounds++);
  position_.done = 0;
}

void DenseSearch::step(const Pause& pause) {
  constexpr std::array names{"planning", "assigning", "answering", "judging", "refining"};
  const Phase phase = position_.phase;
  const Region region(data_.comm(), std::string("quinkit::neighbors::") + names.at(static_cast<std::size_t>(phase)));
  if (phase == Phase::planning) plan(pause);
  if (phase == Phase::answering) answer(pause);
  if (phase == Phase::judging) judge(pause);
  if (phase == Phase::assigning) {
    Assignment& next = homes_.value().steps_left() > 0 ? homes_.value() : probes_.value();
    if (!centroid_party_) centroid_party_ = party_of_centroids(joiner_.value(), centroids_);
    next.step(joiner_.value(), centroid_party_.value(), pause);
    start_answers_if_ready();
  }
  if (phase == Phase::refining) {
    refiner_.value().step(position_.done, pause);
    if (++position_.done == refiner_.value().steps()) position_.phase = Phase::judging;
  }
  ++position_.taken;
}

Progress DenseSearch::progress() const {
  constexpr Index guessed_steps = 4;
  const Phase phase = position_.phase;
  const Index taken = position_.taken;
  if (phase == Phase::planning) return {taken, taken + 2 * guessed_steps, "choosing settings"};
  const std::string how = describe(scheme_, spec_.recall, spec_.threshold.has_value());
  const Index refining = refines() && has_work() ? guessed_steps : 0;
  if (phase == Phase::assigning)
    return {taken, taken + assigning_steps() + guessed_steps + refining, "finding the rows' partitions, " + how};
  return {taken, taken + (phase == Phase::answering ? answers_->steps() - position_.done : 0) + refining,
          "searching, " + how};
}

Arrays DenseSearch::assignments() const {
  Arrays state;
  if (homes_) state["cells/of_rows"] = homes_->save();
  if (probes_) state["cells/of_queries"] = probes_->save();
  return state;
}

Arrays DenseSearch::state() {
  const Position& at = position_;
  Arrays state = are_assignments_settled() ? Arrays() : assignments();
  state["cells/position"] = Array::of(std::vector<Index>{static_cast<Index>(at.phase), at.taken, at.done, at.rounds,
                                                         at.missed, at.plan.probes, at.plan.probes_before_rounds});
  if (homes_) state["cells/centroids"] = Array::of(values_in(centroids_));
  if (answers_) answers_->save(state);
  if (refiner_) refiner_->save(state);
  return state;
}

Arrays DenseSearch::settled_state() const { return are_assignments_settled() ? assignments() : Arrays(); }

void DenseSearch::restore(const SavedState& saved) {
  const Communicator& comm = data_.comm();
  const std::vector<Index> at = saved.read_all<Index>(comm, "cells/position");
  const Position position{static_cast<Phase>(at.at(0)), at.at(1), at.at(2), at.at(3), at.at(4),
                          Plan{at.at(5), at.at(6)}};
  if (position.phase == Phase::planning) return;
  prepare();
  if (saved.has("cells/centroids"))
    centroids_ = rows_from(data_.local().layout, saved.read_all<double>(comm, "cells/centroids"));
  take_up(position.plan);
  if (homes_) homes_->restore(saved, "cells/of_rows");
  if (probes_) probes_->restore(saved, "cells/of_queries");
  start_answers_if_ready();
  if (position.phase == Phase::assigning) {
    position_.taken = position.taken;
    return;
  }
  answers_->restore(saved);
  if (saved.has("cells/circles")) refiner_.emplace(joiner_.value(), spec_.seed).restore(saved);
  position_ = position;
  scheme_.rounds = position.rounds;
}

std::shared_ptr<const SavedCells> DenseSearch::cells() const {
  return homes_ ? std::make_shared<SavedCells>(SavedCells{values_in(centroids_), homes_->homes()}) : nullptr;
}

}  // namespace quinkit::neighbors::dense
