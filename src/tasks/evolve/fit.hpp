#pragma once

// An objective that fits a model to a table.

#include "io/source/dense.hpp"
#include "solvers/evolve/objective.hpp"
#include "tasks/evolve/fit_columns.hpp"
#include "tasks/task.hpp"

namespace quinkit::evolve {

/// Some of a fit's rows, kept to show how well it came out.
class FitSample {
 public:
  /// `input_rows` has the index in the input of each row of `fit`.
  FitSample(const Fit& fit, std::vector<std::string> column_names, const std::vector<Index>& input_rows);
  /// Adds the results under "fit/".
  void save(const std::vector<double>& best, Arrays& results) const;

 private:
  std::vector<Index> rows_;
  Fit fit_;
  std::vector<std::string> column_names_;
};

/// Checks both expressions, if the table's columns are known from its header. Collective.
ArrayOutline outline_fit(const OutlineContext& context, const Settings& objective,
                         const std::vector<std::string>& parameters);
/// Collective.
std::pair<Fit, FitSample> read_fit(const SourceContext& context, const Settings& objective,
                                   const std::vector<std::string>& parameters);

}  // namespace quinkit::evolve
