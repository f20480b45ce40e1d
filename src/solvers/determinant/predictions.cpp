#include "solvers/determinant/predictions.hpp"

#include "core/text.hpp"
#include "solvers/determinant/options.hpp"

namespace quinkit::determinant {

Predictions::Predictions(const Communicator& comm, View<double> queries, const KernelEntries& kernel)
    : variance_(kernel.terms.variance()), offset_(kernel.offset) {
  Input input(comm, std::move(queries), "the queries");
  input.require_values();
  if (input.columns() != kernel.axes)
    refuse("{}: has {}, but the points have {}", input.name(), counted(input.columns(), "column"), kernel.axes);
  input.require_finite(comm);
  queries_ = input.take_writable();
  in_round_ = queries_in_round(std::ssize(kernel.targets), count());
  for (Array* const result : {&mean_, &deviation_}) {
    *result = Array::distributed(element_of<double>, {count()}, queries_.rows());
    std::ranges::fill(result->values<double>(), 0);
  }
}

Range Predictions::my_next() const {
  return overlap(queries_.rows(), {rounds_done_ * in_round_, (rounds_done_ + 1) * in_round_});
}

std::vector<double> Predictions::next_queries(const Communicator& comm) const {
  const Range mine = my_next();
  std::vector<double> all =
      comm.gather_all(mine.size() > 0 ? queries_.part(mine).to_vector<double>() : std::vector<double>());
  all.resize(in_round_ * queries_.width());
  return all;
}

void Predictions::add_round(std::span<const double> remainders, std::span<const double> squares) {
  const Range mine = my_next();
  for (Index query = mine.begin; query < mine.end; ++query) {
    const Index own = query - queries_.rows().begin;
    mean_.data<double>()[own] = offset_ - remainders[query % in_round_];
    deviation_.data<double>()[own] = std::sqrt(std::max(variance_ - squares[query % in_round_], 0.0));
  }
  ++rounds_done_;
}

void Predictions::save(Arrays& state) const {
  state["queries/rounds"] = Array::of(std::vector{rounds_done_});
  if (rounds_done_ == 0) return;
  state["queries/mean"] = mean_;
  state["queries/deviation"] = deviation_;
}

void Predictions::restore(const Communicator& comm, const SavedState& saved) {
  rounds_done_ = saved.read_all<Index>(comm, "queries/rounds").at(0);
  if (rounds_done_ == 0) return;
  comm.together([&] { saved.check_fits("queries/mean", count()); });
  mean_ = saved.read_rows(comm, "queries/mean", queries_.rows()).copy();
  deviation_ = saved.read_rows(comm, "queries/deviation", queries_.rows()).copy();
}

void Predictions::report(Result& result) const {
  result.mean = values_of<double>(mean_);
  result.deviation = values_of<double>(deviation_);
}

}  // namespace quinkit::determinant
