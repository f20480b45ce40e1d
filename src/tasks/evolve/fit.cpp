#include "tasks/evolve/fit.hpp"

#include <set>

#include "core/error.hpp"
#include "core/memory.hpp"
#include "core/random.hpp"
#include "core/text.hpp"
#include "solvers/evolve/cpu/interpreter.hpp"

namespace quinkit::evolve {
namespace {

/// The variables from `first` on that a program reads, counted from there.
std::set<Index> variables_read(const Program& program, Index first) {
  const Range wanted{Program::most_temporaries + first, Program::most_temporaries + program.variables};
  std::set<Index> read;
  const auto note = [&](Index slot) {
    if (wanted.contains(slot)) read.insert(slot - wanted.begin);
  };
  note(program.result);
  for (const Instruction& instruction : program.instructions) {
    note(instruction.left);
    note(instruction.right);
  }
  return read;
}

/// Removes the rows of `values` that have NaN. Returns the original index of each remaining row.
std::vector<Index> drop_incomplete_rows(std::vector<double>& values, Index column_count) {
  std::vector<Index> kept_rows;
  auto destination = values.begin();
  for (Index row = 0; row * column_count < std::ssize(values); ++row) {
    const std::span<const double> cells(&values[row * column_count], column_count);
    if (std::ranges::any_of(cells, [](double value) { return std::isnan(value); })) continue;
    kept_rows.push_back(row);
    for (const double value : cells) *destination++ = value;
  }
  values.erase(destination, values.end());
  return kept_rows;
}

}  // namespace

FitSample::FitSample(const Fit& fit, std::vector<std::string> column_names, const std::vector<Index>& input_rows)
    : rows_(RandomStream(0, "fit sample").sample(fit.rows, plotted_rows)),
      fit_{fit.model, {}, std::ssize(rows_)},
      column_names_(std::move(column_names)) {
  for (Index first = 0; first < std::ssize(fit.columns); first += fit.rows) {
    for (const Index row : rows_) fit_.columns.push_back(fit.columns[first + row]);
  }
  for (Index& row : rows_) row = input_rows[row];
}

void FitSample::save(const std::vector<double>& best, Arrays& results) const {
  std::vector<double> variables;
  for (Index row = 0; row < fit_.rows; ++row) {
    variables.insert(variables.end(), best.begin(), best.end());
    for (Index column = 0; column < std::ssize(column_names_); ++column)
      variables.push_back(fit_.columns[column * fit_.rows + row]);
  }
  results["fit/predicted"] = Array::whole(element_of<double>, {fit_.rows});
  cpu::evaluate(fit_.model, variables.data(), fit_.rows, results["fit/predicted"].data<double>());
  const auto column = [&](Index at) {
    return Array::of(std::vector(fit_.columns.begin() + at * fit_.rows, fit_.columns.begin() + (at + 1) * fit_.rows));
  };
  results["fit/rows"] = Array::of(rows_);
  results["fit/observed"] = column(std::ssize(column_names_));
  if (const std::set<Index> read = variables_read(fit_.model, std::ssize(best)); read.size() == 1) {
    results["fit/column"] = column(*read.begin());
    results["fit/column"].column_names = {column_names_[*read.begin()]};
  }
}

ArrayOutline outline_fit(const OutlineContext& context, const Settings& objective,
                         const std::vector<std::string>& parameters) {
  const FitColumns used(objective, parameters);
  ArrayOutline table = outline_dense(context.comm, objective.map("data"), context.earlier, used.request());
  if (table.columns) {
    used.compile_model(used.names_of(*table.columns));
    used.compile_target(used.names_of(*table.columns));
  }
  return table;
}

std::pair<Fit, FitSample> read_fit(const SourceContext& context, const Settings& objective,
                                   const std::vector<std::string>& parameters) {
  const FitColumns used(objective, parameters);
  const Dense table = read_dense(context, objective.map("data"), used.request());
  const std::vector<std::string> columns = used.names_of({table.values.width(), table.values.column_names});
  Fit fit{used.compile_model(columns), {}, table.values.total_rows()};
  const Index width = std::ssize(columns);
  require_host_memory(context.comm, 16 * static_cast<double>(fit.rows * (width + 1)),
                      table.files.front() + ", which every rank holds,");
  std::vector<double> rows = context.comm.gather_all(as_doubles(table.values));
  const std::vector<Index> input_rows = drop_incomplete_rows(rows, width);
  fit.rows = std::ssize(input_rows);
  if (fit.rows == 0) objective.refuse_key("data", "every row has a missing value; expected at least one complete row");
  fit.columns.resize((width + 1) * fit.rows);
  for (Index at = 0; at < std::ssize(rows); ++at) fit.columns[at % width * fit.rows + at / width] = rows[at];
  double* const targets = &fit.columns[width * fit.rows];
  cpu::evaluate(used.compile_target(columns), rows.data(), fit.rows, targets);
  const Index bad =
      std::find_if(targets, targets + fit.rows, [](double value) { return !std::isfinite(value); }) - targets;
  if (bad < fit.rows)
    objective.refuse_key(
        "target", fmt::format("is not finite for {}; mend it, or remove that row", table.place_of(input_rows[bad])));
  FitSample sample(fit, columns, input_rows);
  return {std::move(fit), std::move(sample)};
}

}  // namespace quinkit::evolve
