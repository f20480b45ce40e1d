#pragma once

#include "solvers/kmeans/points.hpp"

namespace quinkit::kmeans {

/// Adds `term(row)` to the entry of the row's label in one of the rows of `partial_sums`.
template <class Term>
struct LabelSumKernel {
  Term term;
  Vector<Label> labels;
  Matrix<Index> partial_sums;
  Index rows_per_copy;

  KOKKOS_FUNCTION void operator()(Index row) const {
    const Index amount = term(row);
    if (amount == 0) return;
    const Index copy = is_host<Device> ? row / rows_per_copy : row % rows_of(partial_sums);
    Kokkos::atomic_add(&partial_sums(copy, labels(row)), amount);
  }
};

/// For each of `count` labels, the sum over all ranks of `term(row)`, an integer, for the rows that bear it.
/// Collective.
template <class Term>
std::vector<Index> sum_by_label(const Communicator& comm, const Vector<Label>& labels, Index count, const Term& term) {
  // Several copies, since threads would otherwise queue for a few counters.
  const Index copies = std::clamp<Index>((1 << 16) / count, 1, 256);
  const Index rows_per_copy = divide_up(rows_of(labels) + 1, copies);
  const Matrix<Index> partial("quinkit::kmeans::label_sums", copies, count);
  Kokkos::parallel_for("quinkit::kmeans::sum_by_label", Loop(0, rows_of(labels)),
                       LabelSumKernel<Term>{term, labels, partial, rows_per_copy});
  std::vector<Index> sums = download(partial);
  for (Index at = count; at < std::ssize(sums); ++at) sums[at % count] += sums[at];
  sums.resize(count);
  comm.sum(std::span(sums.data(), sums.size()));
  return sums;
}

}  // namespace quinkit::kmeans
