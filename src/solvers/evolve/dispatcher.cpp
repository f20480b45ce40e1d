#include "solvers/evolve/dispatcher.hpp"

#include <numeric>
#include <unordered_set>

#include "core/error.hpp"
#include "core/stopwatch.hpp"

namespace quinkit::evolve {

std::vector<double> Dispatcher::evaluate(std::span<const double> rows, const Pause& pause) {
  const Index count = std::ssize(rows) / genes_;
  std::vector<double> values(count * objectives_);
  if (!remembers_ && known_.empty()) {
    run(rows, values, pause);
  } else {
    std::vector<double> fresh;
    std::unordered_set<std::string> asked;
    for (const double* row = rows.data(); row < rows.data() + rows.size(); row += genes_) {
      if (!known_.contains(key_of(row)) && asked.insert(key_of(row)).second)
        fresh.insert(fresh.end(), row, row + genes_);
    }
    std::vector<double> found(asked.size() * objectives_);
    run(fresh, found, pause);
    for (Index at = 0; at < std::ssize(asked); ++at) learn(&fresh[at * genes_], &found[at * objectives_]);
    for (Index at = 0; at < count; ++at)
      std::ranges::copy(known_.at(key_of(&rows[at * genes_])), &values[at * objectives_]);
  }
  recent_.clear();
  if (remembers_) {
    candidates_.insert(candidates_.end(), rows.begin(), rows.end());
    values_.insert(values_.end(), values.begin(), values.end());
  } else {
    known_.clear();
  }
  return values;
}

Index Dispatcher::note(const std::vector<Finished>& mine, std::span<const double> rows, std::vector<double>& values) {
  const std::vector<Finished> all = comm_.gather_all(mine);
  const Index count = std::ssize(all) / objectives_;
  for (Index at = 0; at < count; ++at) {
    const Index candidate = all[at * objectives_].candidate;
    recent_.insert(recent_.end(), &rows[candidate * genes_], &rows[candidate * genes_] + genes_);
    for (Index k = 0; k < objectives_; ++k)
      recent_.push_back(values[candidate * objectives_ + k] = all[at * objectives_ + k].value);
  }
  evaluated_ += count;
  return count;
}

void Dispatcher::run(std::span<const double> rows, std::vector<double>& values, const Pause& pause) {
  const Index count = std::ssize(values) / objectives_;
  const Index workers = comm_.total(workers_->idle());
  // A rank with nothing to report holds the others up, so the wait is a small part of what the work has taken.
  const Stopwatch running;
  Index next = 0;
  try {
    for (Index done = 0; done < count;) {
      std::vector<Range> mine;
      std::vector<Index> idle = comm_.gather_all(std::vector{workers_->idle()});
      for (Index left = std::accumulate(idle.begin(), idle.end(), Index{0}), rank = 0; left > 0 && next < count;
           rank = (rank + 1) % comm_.size()) {
        if (idle[rank]-- <= 0) continue;
        --left;
        const Index size = !workers_->takes_batches() ? 1 : divide_up(count - next, workers > 1 ? 2 * workers : 1);
        if (rank == comm_.rank()) mine.push_back({next, next + size});
        next += size;
      }
      comm_.together([&] {
        for (const Range some : mine)
          workers_->start(some.begin, rows.subspan(some.begin * genes_, some.size() * genes_));
      });
      std::string failure;
      const double patience =
          comm_.size() == 1 ? 0.05 : std::clamp(running.seconds() / static_cast<double>(4 * (done + 1)), 5e-5, 0.05);
      done += note(workers_->wait(patience, failure), rows, values);
      if (comm_.any(!failure.empty()))
        throw ObjectiveError(comm_.gather_all(std::vector(failure.empty() ? 0 : 1, failure)).front());
      if (done < count) pause();
    }
  } catch (...) {
    note(workers_->abandon(), rows, values);
    throw;
  }
}

void Dispatcher::add_history(Arrays& arrays, const std::vector<std::string>& names) const {
  if (!remembers_) return;
  arrays["history/candidates"] = Array::of(candidates_, {std::ssize(values_) / objectives_, genes_});
  arrays["history/candidates"].column_names = names;
  arrays["history/values"] =
      objectives_ == 1 ? Array::of(values_) : Array::of(values_, {std::ssize(values_) / objectives_, objectives_});
}

void Dispatcher::save(Arrays& state) const {
  state["candidates"] = Array::of(candidates_, {std::ssize(values_) / objectives_, genes_});
  state["values"] = Array::of(values_);
  state["recent"] = Array::of(recent_, {std::ssize(recent_) / (genes_ + objectives_), genes_ + objectives_});
}

void Dispatcher::restore(const SavedState& saved) {
  candidates_ = saved.read("candidates").to_vector<double>();
  values_ = saved.read("values").to_vector<double>();
  recent_ = saved.read("recent").to_vector<double>();
  for (Index at = 0; at < std::ssize(values_) / objectives_; ++at)
    learn(&candidates_[at * genes_], &values_[at * objectives_]);
  for (Index first = 0; first < std::ssize(recent_); first += genes_ + objectives_)
    learn(&recent_[first], &recent_[first + genes_]);
}

}  // namespace quinkit::evolve
