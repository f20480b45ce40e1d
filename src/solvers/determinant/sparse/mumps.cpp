// The numbers of controls and reports are those of the MUMPS manual, which counts from 1.

#include "solvers/determinant/sparse/mumps.hpp"

#include <dmumps_c.h>
#include <zmumps_c.h>

#include "core/exchange.hpp"
#include "core/memory.hpp"
#include "core/mix.hpp"
#include "core/mpi.hpp"
#include "core/text.hpp"

namespace quinkit::determinant {

bool takes_sparse() { return true; }

namespace sparse {
namespace {

static_assert(std::is_same_v<MUMPS_INT, int>, "Quinkit needs a MUMPS with 32-bit row numbers");

enum class Job { start = -1, end = -2, analyse = 1, factor = 2, solve = 3 };
enum class Ordering { minimum_fill = 2, nested_dissection = 4, with_dense_rows = 6 };

void call(DMUMPS_STRUC_C& instance) { dmumps_c(&instance); }
void call(ZMUMPS_STRUC_C& instance) { zmumps_c(&instance); }

bool is_among(int status, std::initializer_list<int> some) { return std::ranges::count(some, status) > 0; }

template <class T>
void gather_on_root(const Communicator& comm, Triplets<T>& matrix) {
  if (comm.size() == 1) return;
  std::vector<Index> counts(comm.size());
  counts[0] = std::ssize(matrix.values);
  const Exchange exchange(comm, counts);
  matrix.rows = exchange.send(matrix.rows);
  matrix.columns = exchange.send(matrix.columns);
  matrix.values = exchange.send(matrix.values);
}

template <class T>
class Mumps {
 public:
  Mumps(const Communicator& comm, Triplets<T>& matrix, const Request& request)
      : comm_(comm), matrix_(matrix), request_(request) {
    instance_.comm_fortran = fortran_handle(comm);
    instance_.par = 1;  // rank 0 works too
    instance_.sym = request.method == Method::cholesky ? 1 : matrix.is_symmetric ? 2 : 0;
    run(Job::start);
    for (const int stream : {1, 2, 3, 4}) control(stream) = 0;  // no printing
    control(28) = 1;                                            // rank 0 orders
    control(33) = 1;                                            // gives the determinant
    instance_.cntl[0] = 0.1;  // of its column's largest that a pivot must be; no solve refines the answer later
    instance_.n = static_cast<int>(matrix.order);
  }
  Mumps(const Mumps&) = delete;
  Mumps& operator=(const Mumps&) = delete;
  ~Mumps() { run(Job::end); }

  ScaledDeterminant determinant() {
    hand_over();
    int status = analyse();
    if (status >= 0 && comm_.any(1e6 * report(16) > get_allowed_bytes() / 2)) {
      control(31) = 1;  // discards the factors, which only the condition estimate needs
      status = analyse();
    }
    for (bool goes_on = status >= 0; goes_on;) {
      require_room();
      status = run(Job::factor);
      goes_on = is_among(status, {-8, -9, -17, -20}) && control(14) < 1'000'000;
      control(14) = 2 * control(14) + 50;  // percent of workspace beyond the estimate
    }
    const bool has_negative_pivots = status == -40 || (status >= 0 && report(12) > 0);
    if (is_among(status, {-6, -10}) || (request_.method == Method::cholesky && has_negative_pivots)) return {};
    if (is_among(status, {-5, -7, -13}))
      refuse("{}: its sparse factorisation ran out of memory; use more nodes", request_.label);
    if (status < 0)
      throw std::runtime_error(
          fmt::format("{}: MUMPS failed with the error {}, {}", request_.label, status, report(2)));
    ScaledDeterminant result{
        {real_report(12), is_real ? 0 : real_report(13)}, report(34), real_report(19) / real_report(21)};
    if (control(31) == 0) result.inverse_norm = estimate_inverse_norm();
    return result;
  }

 private:
  static constexpr bool is_real = std::is_same_v<T, double>;

  int& control(int number) { return instance_.icntl[number - 1]; }
  int report(int number) const { return instance_.infog[number - 1]; }
  double real_report(int number) const { return instance_.rinfog[number - 1]; }

  int run(Job job) {
    instance_.job = static_cast<int>(job);
    call(instance_);
    return report(1);
  }

  void hand_over() {
    if (request_.matches) gather_on_root(comm_, matrix_);
    auto* const values = reinterpret_cast<decltype(instance_.a)>(matrix_.values.data());
    if (!request_.matches) {
      control(18) = 3;  // each rank has some
      control(8) = 7;   // scales rows and columns
      instance_.nnz_loc = std::ssize(matrix_.values);
      instance_.irn_loc = matrix_.rows.data();
      instance_.jcn_loc = matrix_.columns.data();
      instance_.a_loc = values;
    } else {
      control(6) = 5;  // the largest product on the diagonal
      instance_.nnz = std::ssize(matrix_.values);
      instance_.irn = matrix_.rows.data();
      instance_.jcn = matrix_.columns.data();
      instance_.a = values;
    }
  }

  int analyse_by(Ordering ordering) {
    control(7) = static_cast<int>(ordering);
    return run(Job::analyse);
  }

  /// Nested dissection spares most of the work on a mesh of three dimensions, but takes as long as factoring one of
  /// two. So it is tried only where a quick ordering leaves many operations for each entry.
  int analyse() {
    const auto entries = static_cast<double>(comm_.total(std::ssize(matrix_.values)));
    if (matrix_.longest_line * matrix_.longest_line > 100 * matrix_.order) return analyse_by(Ordering::with_dense_rows);
    const int status = analyse_by(Ordering::minimum_fill);
    const double operations = real_report(1);
    if (status < 0 || operations < 2e5 * entries) return status;
    if (analyse_by(Ordering::nested_dissection) >= 0 && real_report(1) < operations) return report(1);
    return analyse_by(Ordering::minimum_fill);
  }

  /// The norm of the solution for a vector of random signs, whose square has the squared Frobenius norm as its mean.
  double estimate_inverse_norm() {
    std::vector<T> values(comm_.is_root() ? matrix_.order : 0);
    for (std::size_t row = 0; row < values.size(); ++row) values[row] = (mix_wide(row) >> 63) != 0 ? 1 : -1;
    instance_.rhs = reinterpret_cast<decltype(instance_.rhs)>(values.data());
    std::array<double, 1> square{run(Job::solve) < 0 ? HUGE_VAL : 0};
    for (const T& value : values) square[0] += std::norm(value);
    if (std::isnan(square[0])) square[0] = HUGE_VAL;
    comm_.max(square);
    return std::sqrt(square[0]);
  }

  double get_allowed_bytes() const {
    const Index free = free_bytes_per_rank(comm_);
    return static_cast<double>(std::min(free, request_.memory.value_or(free)));
  }

  void require_room() {
    const double estimate = 1e6 * report(16);
    if (first_margin_ < 0) first_margin_ = control(14);
    const double needed = estimate * (100 + control(14)) / (100 + first_margin_);
    const double allowed = get_allowed_bytes();
    if (needed <= allowed) return;
    refuse("{}: its sparse factorisation needs about {} of memory on a rank, and {}; use more nodes", request_.label,
           format_bytes(needed),
           fmt::format(fmt::runtime(allowed == static_cast<double>(request_.memory.value_or(-1)) ? "'memory' is {}"
                                                                                                 : "{} is free"),
                       format_bytes(allowed)));
  }

  const Communicator& comm_;
  Triplets<T>& matrix_;
  const Request& request_;
  std::conditional_t<is_real, DMUMPS_STRUC_C, ZMUMPS_STRUC_C> instance_{};
  int first_margin_ = -1;
};

}  // namespace

template <class T>
ScaledDeterminant factor(const Communicator& comm, Triplets<T>& matrix, const Request& request) {
  return Mumps<T>(comm, matrix, request).determinant();
}

template ScaledDeterminant factor(const Communicator&, Triplets<double>&, const Request&);
template ScaledDeterminant factor(const Communicator&, Triplets<std::complex<double>>&, const Request&);

}  // namespace sparse
}  // namespace quinkit::determinant
