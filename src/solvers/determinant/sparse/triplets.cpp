#include "solvers/determinant/sparse/triplets.hpp"

#include <numeric>

#include "core/exchange.hpp"
#include "core/input.hpp"
#include "solvers/determinant/refusals.hpp"

namespace quinkit::determinant::sparse {
namespace {

constexpr Index largest_order = 1'000'000'000;

/// An entry on or below the diagonal, and its mirror image.
template <class T>
struct Couple {
  int column;
  int row;
  T lower;
  T upper;
};

template <class T>
Complex as_complex(T value) {
  return {std::real(value), std::imag(value)};
}

template <class T>
std::vector<Couple<T>> couples_of(const Communicator& comm, SparseMatrix<T>& matrix, const std::string& label) {
  Input values(comm, std::move(matrix.values), label.c_str());
  Input rows(comm, std::move(matrix.rows), "the rows");
  Input columns(comm, std::move(matrix.columns), "the columns");
  for (const Input* const input : {&values, &rows, &columns}) {
    if (values.total_rows() > 0) input->require_beside(values, 1);
  }
  const std::array arrays{rows.take(), columns.take(), values.take()};
  std::vector<Couple<T>> couples(values.mine().size());
  comm.together([&] {
    for (std::size_t at = 0; at < couples.size(); ++at) {
      const Index row = arrays[0].template data<Index>()[at];
      const Index column = arrays[1].template data<Index>()[at];
      const T value = arrays[2].template data<T>()[at];
      if (std::min(row, column) < 0 || std::max(row, column) >= matrix.order)
        refuse("{}: has an entry at ({}, {}), outside its {} rows and columns", label, row, column, matrix.order);
      couples[at] = {static_cast<int>(std::min(row, column)), static_cast<int>(std::max(row, column)),
                     row >= column ? value : T(), row <= column ? value : T()};
    }
  });
  return couples;
}

/// On the rank that their column names, in order and each once.
template <class T>
std::vector<Couple<T>> merged(const Communicator& comm, std::vector<Couple<T>> couples, Index order) {
  const Index each = divide_up(order, comm.size());
  if (comm.size() > 1) {
    const auto owner = [&](Index at) { return static_cast<int>(couples[at].column / each); };
    couples = Route(comm, std::ssize(couples), owner).send(couples);
  }
  std::vector<Index> ends(each);
  for (const Couple<T>& couple : couples) ++ends[couple.column % each];
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), Index{0});
  std::vector<Couple<T>> sorted(couples.size());
  for (const Couple<T>& couple : couples) sorted[ends[couple.column % each]++] = couple;
  couples.clear();
  for (Index first = 0; const Index end : ends) {
    const std::span<Couple<T>> column(sorted.data() + first, end - first);
    std::ranges::sort(column, {}, &Couple<T>::row);
    for (const Couple<T>& couple : column) {
      if (&couple == column.data() || couple.row != couples.back().row) {
        couples.push_back(couple);
      } else {
        couples.back().lower += couple.lower;
        couples.back().upper += couple.upper;
      }
    }
    first = end;
  }
  return couples;
}

template <class T>
void require_finite(const Communicator& comm, const std::vector<Couple<T>>& couples, const std::string& label) {
  const auto check = [&](int row, int column, T value) {
    if (!std::isfinite(std::real(value)) || !std::isfinite(std::imag(value)))
      refuse("{}, row {}, column {}: is not finite; mend it", label, row, column);
  };
  comm.together([&] {
    for (const Couple<T>& couple : couples) {
      check(couple.row, couple.column, couple.lower);
      check(couple.column, couple.row, couple.upper);
    }
  });
}

template <class T>
void require_hermitian(const Communicator& comm, const std::vector<Couple<T>>& couples, Index order,
                       const std::string& label) {
  std::vector<double> diagonal(order);
  for (const Couple<T>& couple : couples) {
    if (couple.row == couple.column) diagonal[couple.row] = std::abs(couple.lower);
  }
  comm.max(diagonal);
  comm.together([&] {
    for (const Couple<T>& couple : couples) {
      if (!mirrors(as_complex(couple.lower), as_complex(couple.upper), diagonal[couple.row], diagonal[couple.column]))
        refuse_asymmetry(label, couple.row, couple.column);
    }
  });
}

template <class T>
void survey_lines(const Communicator& comm, Triplets<T>& triplets) {
  const Index order = triplets.order;
  std::vector<Index> lengths(triplets.is_symmetric ? order : 2 * order);
  Index on_diagonal = 0;
  for (std::size_t at = 0; at < triplets.rows.size(); ++at) {
    ++lengths[triplets.rows[at] - 1];
    ++lengths[std::ssize(lengths) - order + triplets.columns[at] - 1];
    on_diagonal += triplets.rows[at] == triplets.columns[at] ? 1 : 0;
  }
  comm.sum(lengths);
  triplets.has_empty_line = std::ranges::min(lengths) == 0;
  triplets.longest_line = std::ranges::max(lengths);
  triplets.has_full_diagonal = comm.total(on_diagonal) == order;
}

}  // namespace

template <class T>
Triplets<T> arrange(const Communicator& comm, SparseMatrix<T> matrix, Method method, const std::string& label) {
  const Index order = matrix.order;
  if (order < 0 || order > largest_order)
    refuse("{}: has {} rows, and a sparse matrix may have {}", label, order, largest_order);
  Triplets<T> triplets{order};
  std::vector<Couple<T>> couples = couples_of(comm, matrix, label);
  // Before any array as long as the order.
  triplets.has_empty_line = comm.total(std::ssize(couples)) < order;
  if (order > 0 && !triplets.has_empty_line) couples = merged(comm, std::move(couples), order);
  require_finite(comm, couples, label);
  if (order == 0 || triplets.has_empty_line) return triplets;
  if (method == Method::cholesky) require_hermitian(comm, couples, order, label);
  const auto differs = [](const Couple<T>& couple) { return couple.lower != couple.upper; };
  triplets.is_symmetric = method == Method::cholesky || !comm.any(std::ranges::any_of(couples, differs));
  for (const Couple<T>& couple : couples) {
    triplets.add(couple.row, couple.column, couple.lower);
    if (!triplets.is_symmetric && couple.row != couple.column) triplets.add(couple.column, couple.row, couple.upper);
  }
  survey_lines(comm, triplets);
  return triplets;
}

template Triplets<double> arrange(const Communicator&, SparseMatrix<double>, Method, const std::string&);
template Triplets<std::complex<double>> arrange(const Communicator&, SparseMatrix<std::complex<double>>, Method,
                                                const std::string&);

Triplets<double> as_real(const Triplets<std::complex<double>>& hermitian) {
  Triplets<double> real{.order = 2 * hermitian.order,
                        .is_symmetric = true,
                        .has_empty_line = hermitian.has_empty_line,
                        .has_full_diagonal = hermitian.has_full_diagonal,
                        .longest_line = 2 * hermitian.longest_line};
  for (std::size_t at = 0; at < hermitian.values.size(); ++at) {
    const Index row = 2 * Index{hermitian.rows[at] - 1};
    const Index column = 2 * Index{hermitian.columns[at] - 1};
    const std::complex<double> value = hermitian.values[at];
    real.add(row, column, value.real());
    real.add(row + 1, column + 1, value.real());
    if (row == column) continue;
    real.add(row + 1, column, value.imag());
    real.add(row, column + 1, -value.imag());
  }
  return real;
}

}  // namespace quinkit::determinant::sparse
