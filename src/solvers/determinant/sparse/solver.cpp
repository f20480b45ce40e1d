#include <utility>

#include "core/mix.hpp"
#include "core/steps.hpp"
#include "solvers/determinant/pivot_product.hpp"
#include "solvers/determinant/refusals.hpp"
#include "solvers/determinant/sparse/mumps.hpp"

namespace quinkit::determinant {
namespace {

using sparse::ScaledDeterminant;
using sparse::Triplets;

template <class T>
int exponent_of(T value) {
  return std::ilogb(std::max(std::abs(std::real(value)), std::abs(std::imag(value))));
}

/// Divides all entries by a power of two that brings them near 1, and returns it. MUMPS keeps the determinant's
/// exponent in 32 bits, and its scaling overflows at the ends of the range.
template <class T>
Index normalise(const Communicator& comm, Triplets<T>& matrix) {
  Index sum = 0;
  std::array<double, 2> extremes{-2000, -2000};
  for (const T& value : matrix.values) {
    const int exponent = exponent_of(value);
    sum += exponent;
    extremes = {std::max<double>(extremes[0], exponent), std::max<double>(extremes[1], -exponent)};
  }
  comm.max(extremes);
  const auto least = static_cast<Index>(extremes[0]) - 1000;
  const Index most = 1000 - static_cast<Index>(extremes[1]);
  const Index mean = comm.total(sum) / comm.total(std::ssize(matrix.values));
  const Index power = least <= most ? std::clamp(mean, least, most) : 0;
  const double half = std::ldexp(1.0, static_cast<int>(-power / 2));
  const double rest = std::ldexp(1.0, static_cast<int>(power / 2 - power));
  for (T& value : matrix.values) value = value * half * rest;
  return power;
}

/// Multiplies each entry by a pseudorandom factor within `ulp_count` units in the last place of 1.
template <class T>
void perturb(Triplets<T>& matrix, double ulp_count) {
  for (std::size_t at = 0; at < matrix.values.size(); ++at) {
    const std::uint64_t place = static_cast<std::uint64_t>(matrix.rows[at]) << 32 | matrix.columns[at];
    matrix.values[at] *= 1 + ulp_count * 0x1p-115 * static_cast<double>(static_cast<std::int64_t>(mix_wide(place)));
  }
}

double compute_relative_difference(const ScaledDeterminant& a, const ScaledDeterminant& b) {
  const auto apart = static_cast<int>(std::clamp<Index>(b.exponent - a.exponent, -100, 100));
  return std::abs(b.fraction / a.fraction * std::ldexp(1.0, apart) - 1.0);
}

template <class T>
class SparseSteps final : public Steps {
 public:
  /// With `is_doubled`, the matrix is the real form of a Hermitian one.
  SparseSteps(const Communicator& comm, Triplets<T> matrix, sparse::Request request, bool is_doubled)
      : Steps(comm, "determinant"),
        order_(matrix.order),
        matrix_(std::move(matrix)),
        request_(std::move(request)),
        is_doubled_(is_doubled) {}

  std::string problem() const override { return fmt::format("a sparse matrix of order {}", order_); }
  bool has_work() const override { return !found_; }
  Progress progress() const override { return {found_ ? 1 : 0, 1}; }

  Arrays state() override {
    if (!found_) return {};
    return {{"sparse", Array::of(std::vector{found_->fraction.real(), found_->fraction.imag(),
                                             static_cast<double>(found_->exponent), found_->pivot_ratio})}};
  }

  /// The state may be that of a dense elimination, on ranks that had room for one.
  void restore(const SavedState& saved) override {
    if (!saved.has("sparse")) return;
    const std::vector<double> numbers = saved.read_all<double>(comm_, "sparse");
    found_ = {{numbers.at(0), numbers.at(1)}, static_cast<Index>(numbers.at(2)), numbers.at(3)};
  }

  void step(const Pause& /*pause*/) override {
    const ScaledDeterminant found = order_ == 0              ? ScaledDeterminant{1, 0, 1}
                                    : matrix_.has_empty_line ? ScaledDeterminant()
                                                             : factor();
    if (!std::isfinite(std::abs(found.fraction)))
      refuse("{}: its entries overflowed during elimination; scale its rows and columns", request_.label);
    if (found.fraction == 0.0 && request_.method == Method::cholesky)
      refuse("{}: is not positive definite; use method: lu", request_.label);
    found_ = found;
    matrix_ = {};
  }

  Result conclude(const Pause& /*pause*/) const {
    ScaledDeterminant found = found_.value();
    if (is_doubled_) {
      found.fraction = std::sqrt(found.fraction.real() * (found.exponent % 2 != 0 ? 2 : 1));
      found.exponent >>= 1;
    }
    PivotProduct product;
    product.multiply(Complex(found.fraction.real(), found.fraction.imag()));
    const Answer answer = product.answer(static_cast<double>(found.exponent));
    return {{answer.sign.real(), answer.sign.imag()},
            answer.logabsdet,
            {answer.det.real(), answer.det.imag()},
            found.pivot_ratio};
  }

 private:
  static constexpr double max_silent_error = 1e-4;

  /// Rounding errors E change the logarithm of the determinant by about trace(A⁻¹E), whose bound this compares with
  /// `max_silent_error`. Pivots of moderate size do not rule that out.
  bool may_be_ill_conditioned(const ScaledDeterminant& determinant) const {
    std::array<double, 1> max_entry{};
    for (const T& value : matrix_.values) max_entry[0] = std::max(max_entry[0], std::abs(value));
    comm_.max(max_entry);
    const double error_norm = std::numeric_limits<double>::epsilon() * max_entry[0] * std::sqrt(order_);
    return !(determinant.inverse_norm * error_norm <= max_silent_error);
  }

  /// A tiny pivot comes from cancellation or from the matrix's scales. Only in the first case does the determinant
  /// change altogether with the last bits of the entries.
  ScaledDeterminant factor() {
    const Index power = normalise(comm_, matrix_);
    request_.matches = !matrix_.has_full_diagonal;
    ScaledDeterminant found = sparse::factor(comm_, matrix_, request_);
    const auto is_doubtful = [&] { return !(found.pivot_ratio >= doubtful_ratio<double>(order_)); };
    if (is_doubtful() && request_.method == Method::lu && !std::exchange(request_.matches, true))
      found = sparse::factor(comm_, matrix_, request_);
    if (found.fraction != 0.0 && (is_doubtful() || may_be_ill_conditioned(found))) {
      perturb(matrix_, is_doubtful() ? 256 : 4);
      const double error = compute_relative_difference(found, sparse::factor(comm_, matrix_, request_));
      if (!(error < 0.5)) {
        comm_.warn(request_.label +
                   ": is singular to within rounding: no digit of its determinant is reliable, nor "
                   "its sign, so it counts as 0");
        return {};
      }
      if (is_doubtful()) {
        warn_of_doubt(comm_, request_.label, found.pivot_ratio);
      } else if (error > max_silent_error) {
        comm_.warn(
            fmt::format("{}: is ill-conditioned; the estimated error of logabsdet is {:.1g}", request_.label, error));
      }
    }
    found.exponent += power * order_;
    return found;
  }

  Index order_;
  Triplets<T> matrix_;
  sparse::Request request_;
  bool is_doubled_;
  std::optional<ScaledDeterminant> found_;
};

}  // namespace

template <class T>
Solver<Result> start(const Context& context, SparseMatrix<T> matrix, const Options& options) {
  const Communicator& comm = Access::comm(context);
  const Region region(comm, "quinkit::determinant::start");
  options.check();
  const std::string& name = matrix.values.names.whole;
  const sparse::Request request{name.empty() ? "the matrix" : name, options.method.value_or(Method::lu), matrix.memory};
  Triplets<T> triplets = sparse::arrange(comm, std::move(matrix), request.method, request.label);
  if constexpr (!std::is_same_v<T, double>) {
    // MUMPS has no Hermitian form, and its LU cannot tell whether a matrix is positive definite.
    if (request.method == Method::cholesky)
      return make_solver<SparseSteps<double>>(comm, sparse::as_real(triplets), request, true);
  }
  return make_solver<SparseSteps<T>>(comm, std::move(triplets), request, false);
}

template Solver<Result> start(const Context&, SparseMatrix<double>, const Options&);
template Solver<Result> start(const Context&, SparseMatrix<std::complex<double>>, const Options&);

}  // namespace quinkit::determinant
