#pragma once

#include <unordered_map>

#include "core/communicator.hpp"
#include "core/steps.hpp"
#include "solvers/evolve/workers.hpp"

namespace quinkit::evolve {

/// Hands candidates to whichever workers of any rank are idle. The ranks meet often, to tell each other what has
/// finished, so all know every value, and none needs to coordinate the rest.
class Dispatcher {
 public:
  /// With `remembers`, no candidate is evaluated twice.
  Dispatcher(const Communicator& comm, std::unique_ptr<Workers> workers, Index genes, Index objectives, bool remembers)
      : comm_(comm), workers_(std::move(workers)), genes_(genes), objectives_(objectives), remembers_(remembers) {}

  /// All ranks pass the same candidates and get [candidates, objectives] values. If it throws, what is finished is not
  /// lost. Collective.
  std::vector<double> evaluate(std::span<const double> rows, const Pause& pause);

  /// How many values it has been given, in this run.
  Index evaluated() const { return evaluated_; }
  /// Of the generations that are whole, under "history/", if it remembers.
  void add_history(Arrays& arrays, const std::vector<std::string>& names) const;
  /// Also those of the generation in progress.
  void save(Arrays& state) const;
  void restore(const SavedState& saved);

 private:
  std::string key_of(const double* row) const { return {reinterpret_cast<const char*>(row), genes_ * sizeof(double)}; }
  void learn(const double* row, const double* values) { known_[key_of(row)].assign(values, values + objectives_); }
  /// Returns how many have finished on all ranks.
  Index note(const std::vector<Finished>& mine, std::span<const double> rows, std::vector<double>& values);
  void run(std::span<const double> rows, std::vector<double>& values, const Pause& pause);

  Communicator comm_;
  std::unique_ptr<Workers> workers_;
  Index genes_;
  Index objectives_;
  bool remembers_;
  Index evaluated_ = 0;
  std::vector<double> candidates_;
  std::vector<double> values_;
  /// Those evaluated in the generation in progress: each candidate, and then its values.
  std::vector<double> recent_;
  std::unordered_map<std::string, std::vector<double>> known_;
};

}  // namespace quinkit::evolve
