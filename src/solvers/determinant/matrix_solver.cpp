#include <numbers>
#include <utility>
#include <variant>

#include "core/device_input.hpp"
#include "core/error.hpp"
#include "core/steps.hpp"
#include "core/text.hpp"
#include "solvers/determinant/copies.hpp"
#include "solvers/determinant/entries.hpp"
#include "solvers/determinant/factorisation.hpp"
#include "solvers/determinant/kernel_matrix.hpp"
#include "solvers/determinant/options.hpp"
#include "solvers/determinant/predictions.hpp"
#include "solvers/determinant/tiles.hpp"

namespace quinkit::determinant {
namespace {

struct MatrixInput {
  /// What messages call it.
  std::string label;
  Method method;
  Element element;
  /// Without the row that borders a kernel with its targets.
  Index order;
  Tiling tiling;
  /// Rows, tiles in host memory, or what to build them from.
  std::variant<Input, Array, KernelEntries> entries;
  std::optional<Predictions> predictions;
};

template <class T>
bool has_tiny_parts(const DeviceArray<T>& tiles) {
  const auto* const parts = reinterpret_cast<const RealOf<T>*>(tiles.data());
  Index count = 0;
  Kokkos::parallel_reduce(
      "quinkit::determinant::count_small", Loop(0, tiles.size() * (is_complex<T> ? 2 : 1)),
      KOKKOS_LAMBDA(Index at, Index & sum) { sum += would_underflow(parts[at]) ? 1 : 0; }, count);
  return count > 0;
}

template <class T>
void make_headroom(const DeviceArray<T>& tiles) {
  T* const values = tiles.data();
  const RealOf<T> factor = headroom<T>;
  Kokkos::parallel_for(
      "quinkit::determinant::make_headroom", Loop(0, tiles.size()), KOKKOS_LAMBDA(Index at) { values[at] *= factor; });
}

/// The real parts of the last column.
template <class T>
std::vector<double> last_column(Block<T> transposed) {
  const auto column = unset<Vector<double>>("quinkit::determinant::last_column", transposed.columns);
  Kokkos::parallel_for(
      "quinkit::determinant::last_column", Loop(0, transposed.columns),
      KOKKOS_LAMBDA(Index row) { column(row) = widened(transposed(transposed.rows - 1, row)).real(); });
  return download(column);
}

template <class T>
class MatrixSteps final : public Steps {
 public:
  MatrixSteps(const Communicator& comm, MatrixInput input)
      : Steps(comm, "determinant"), input_(std::move(input)), tiling_(input_.tiling) {
    std::holds_alternative<KernelEntries>(input_.entries) ? allocate_tiles() : take_tiles();
    start_factorisation();
  }

  std::string problem() const override {
    return fmt::format("{} of order {} in {}{}", input_.method == Method::lu ? "LU" : "Cholesky", tiling_.size,
                       input_.element.name(),
                       input_.predictions ? fmt::format(", for {} queries", input_.predictions->count()) : "");
  }

  void restore(const SavedState& saved) override {
    if (is_spared_ && !saved.has(spared_mark)) return;
    std::vector<double> numbers;
    comm_.together([&] { numbers = saved.read("figures").to_vector<double>(); });
    state_ = {static_cast<Index>(numbers[0]),
              {{numbers[2], numbers[3]}, numbers[4], numbers[5], numbers[6], numbers[7]}};
    if (input_.predictions) input_.predictions->restore(comm_, saved);
    if (state_.done == 0) return;
    comm_.together([&] {
      // Not every release wrote them.
      state_.pivot_sizes =
          saved.has("pivots") ? saved.read("pivots").to_vector<double>() : std::vector<double>(state_.done, NAN);
    });
    if (const auto block = static_cast<Index>(numbers[1]);
        block != tiling_.block()) {  // as when a GPU takes over from a CPU
      factorisation_.reset();
      tiling_ =
          Tiling(tiling_.size, block, tiling_.rows.parts, comm_.size(), comm_.rank(), tiling_.height - tiling_.size);
      allocate_tiles();
      start_factorisation();
    }
    comm_.together([&] {
      for (const auto& [number, place] : my_trailing_tiles().second) {
        const Array stored = saved.read_part("tiles", Range{number, number + 1});
        copy_values<Device, Host>(staged_tile().values, stored.data<T>(), tile_values());
        const Block<T> tile = tile_at(place);
        copy_columns(Device(), staged_tile().part({0, tile.rows}, {0, tile.columns}), tile, nullptr, tile.columns);
      }
    });
    if (!input_.predictions) return;
    const std::vector<double> squares = saved.read_all<double>(comm_, "queries/squares");
    std::vector<double> mine(tiling_.my_rows());
    for (Index row = tiling_.rows.before(input_.order); row < tiling_.my_rows(); ++row)
      mine[row] = squares.at(tiling_.rows.global(row) - input_.order);
    squares_.copy_in(0, mine.data(), std::ssize(mine));
  }

  /// The trailing matrix as a list of tiles, row by row, which any grid can take up.
  Arrays state() override {
    const PivotProduct& product = state_.product;
    Arrays state{
        {"figures", Array::of(std::vector{static_cast<double>(state_.done), static_cast<double>(tiling_.block()),
                                          product.sign.real(), product.sign.imag(), product.fraction, product.exponent,
                                          product.smallest, product.largest})}};
    if (is_spared_) state[spared_mark] = Array::scalar(Index{1});
    if (input_.predictions) input_.predictions->save(state);
    if (state_.done == 0) return state;
    if (input_.predictions) state["queries/squares"] = Array::of(gather_border(squares_.to_vector()));
    state["pivots"] = Array::of(state_.pivot_sizes);
    const auto [count, mine] = my_trailing_tiles();
    std::vector<Index> numbers;
    for (const auto& entry : mine) numbers.push_back(entry.first);
    state["tiles"] =
        Array::on_demand(input_.element, {count, tiling_.block(), tiling_.block()}, numbers,
                         [this, places = mine](Index number, std::byte* into) {
                           const Block<T> staged = staged_tile();
                           const Block<T> tile = tile_at(places.at(number));
                           if (tile.rows * tile.columns < tile_values()) Kokkos::deep_copy(staged_, T());
                           copy_columns(Device(), tile, staged, nullptr, tile.columns);
                           copy_values<Host, Device>(reinterpret_cast<T*>(into), staged.values, tile_values());
                         });
    return state;
  }

  bool has_work() const override { return state_.done < input_.order; }

  void step(const Pause& /*pause*/) override {
    if (std::holds_alternative<KernelEntries>(input_.entries) && state_.done == 0) build_kernel();
    try {
      factorisation_->step(state_);
    } catch (const NotPositive& failure) {
      refuse_not_positive(input_.label, failure.pivot);
    }
    if (input_.predictions && !has_work()) end_round(*input_.predictions);
  }

  Progress progress() const override {
    const Index steps = divide_up(input_.order, tiling_.block());
    const double left = 1 - static_cast<double>(state_.done) / static_cast<double>(std::max<Index>(input_.order, 1));
    if (const auto& predictions = input_.predictions; predictions && predictions->rounds() > 1) {
      const Index round = std::min(predictions->rounds_done(), predictions->rounds() - 1);
      return {round * steps + divide_up(state_.done, tiling_.block()), predictions->rounds() * steps,
              fmt::format("{} of {} queries", round * predictions->in_round(), predictions->count())};
    }
    // The work of the steps to come falls with the square of what is left.
    return {divide_up(state_.done, tiling_.block()), steps,
            fmt::format("{:.0f}% of the work", 100 * (1 - left * left * left)), 1.0 / 3};
  }

  Result conclude(const Pause& /*pause*/) {
    const Answer answer = state_.product.answer(shift_);
    if (!(answer.logabsdet < INFINITY)) refuse_overflow(input_.label);
    if (answer.pivot_ratio < doubtful_ratio<T>(input_.order) && answer.logabsdet > -INFINITY)
      warn_of_doubt(comm_, input_.label, answer.pivot_ratio);
    Result result{{answer.sign.real(), answer.sign.imag()},
                  answer.logabsdet,
                  {answer.det.real(), answer.det.imag()},
                  answer.pivot_ratio,
                  state_.pivot_sizes};
    for (double& size : result.pivots) size = std::ldexp(size, shift_ > 0 ? headroom_bits : 0);
    if (tiling_.size == input_.order) return result;
    // What elimination leaves in the border's corner is 0 - yᵀK⁻¹y.
    const double form = 0.0 - remainders().front();
    result.quadratic_form = form;
    result.log_likelihood =
        -(form + answer.logabsdet + static_cast<double>(input_.order) * std::log(2 * std::numbers::pi)) / 2;
    if (input_.predictions) input_.predictions->report(result);
    return result;
  }

 private:
  void build_kernel() {
    if constexpr (!is_complex<T>) {
      build_tiles(std::get<KernelEntries>(input_.entries),
                  input_.predictions ? input_.predictions->next_queries(comm_) : std::vector<double>(), tiling_,
                  input_.method == Method::cholesky, tiles_.data());
    }
    squares_.fill(0);
  }

  /// Of a value for each of this rank's rows, those of all rows from the targets' on, as their column's ranks have
  /// them.
  std::vector<double> gather_border(const std::vector<double>& mine) const {
    const Index first = tiling_.columns.holds(input_.order) ? tiling_.rows.before(input_.order) : std::ssize(mine);
    const std::vector<double> by_ranks = comm_.gather_all(std::vector<double>(mine.begin() + first, mine.end()));
    std::vector<double> all(by_ranks.size());
    auto next = by_ranks.begin();
    for (Index part = 0; part < tiling_.rows.parts; ++part) {
      const Axis rows = tiling_.rows.of_part(part);
      for (Index row = rows.before(input_.order); row < rows.before(tiling_.height); ++row)
        all[rows.global(row) - input_.order] = *next++;
    }
    return all;
  }

  /// What elimination has left in the targets' column.
  std::vector<double> remainders() const {
    return gather_border(tiling_.columns.holds(input_.order) ? last_column(matrix()) : std::vector<double>());
  }

  void end_round(Predictions& predictions) {
    const std::vector<double> left = remainders();
    const std::vector<double> squares = gather_border(squares_.to_vector());
    predictions.add_round(std::span(left).subspan(1), std::span(squares).subspan(1));
    if (predictions.rounds_done() == predictions.rounds()) return;
    state_ = {};
    factorisation_.reset();
    start_factorisation();
  }

  void take_tiles() {
    const bool is_cholesky = input_.method == Method::cholesky;
    Input* const rows = std::get_if<Input>(&input_.entries);
    std::optional<Place> wrong;
    if (rows != nullptr && !is_host<Device> && comm_.size() == 1) {
      tiles_ = upload_tiles<T>(comm_, tiling_, *rows);
      const Index n = input_.order;
      if (const auto at = is_cholesky ? first_asymmetry(tiles_.data(), 1, n, tiling_.pitch()) : std::nullopt)
        wrong = Place{*at / n, *at % n};
    } else {
      const Array tiles = rows != nullptr ? distribute_tiles(comm_, tiling_, *rows) : std::get<Array>(input_.entries);
      if (is_cholesky) wrong = find_asymmetry(comm_, tiling_, tiles);
      tiles_ = upload_input<T>(comm_, tiles);
    }
    input_.entries = Array();
    if (wrong) refuse_asymmetry(input_.label, wrong->row, wrong->column);
    if (is_cholesky || !comm_.any(lacks_headroom(tiles_))) return;
    is_spared_ = comm_.any(has_tiny_parts(tiles_));
    if (is_spared_) return;
    make_headroom(tiles_);
    shift_ = static_cast<double>(headroom_bits * input_.order);
  }

  void allocate_tiles() {
    tiles_ = {};
    tiles_.resize(tiling_.my_rows() * tiling_.pitch());
    squares_.resize(input_.predictions ? tiling_.my_rows() : 0);
  }

  void start_factorisation() {
    factorisation_ = make_factorisation(comm_, tiling_, input_.method, input_.order, tiles_.data(), squares_.data());
  }

  Block<T> matrix() const { return {tiles_.data(), tiling_.my_columns(), tiling_.my_rows(), tiling_.pitch()}; }
  Block<T> tile_at(Place place) const {
    return matrix().part(tiling_.columns.local(tiling_.span_from(place.column)),
                         tiling_.rows.local(overlap(tiling_.rows_from(place.row), {0, kept_rows()})));
  }
  /// At the end, the queries' rows have given their predictions.
  Index kept_rows() const { return has_work() ? tiling_.height : tiling_.size; }
  Index tile_values() const { return tiling_.block() * tiling_.block(); }

  Block<T> staged_tile() {
    if (rows_of(staged_) != tile_values())
      staged_ = unset<Vector<T>>("quinkit::determinant::staged_tile", tile_values());
    return {staged_.data(), tiling_.block(), tiling_.block(), tiling_.block()};
  }

  /// How many tiles are left, and this rank's by their number. Cholesky needs none above the diagonal.
  std::pair<Index, std::map<Index, Place>> my_trailing_tiles() const {
    Index count = 0;
    std::map<Index, Place> mine;
    for (Index row = state_.done; row < kept_rows(); row += tiling_.block()) {
      const Index end = input_.method == Method::cholesky ? std::min(row + 1, tiling_.size) : tiling_.size;
      for (Index column = state_.done; column < end; column += tiling_.block(), ++count) {
        if (tiling_.rank_of(row, column) == comm_.rank()) mine[count] = {row, column};
      }
    }
    return {count, mine};
  }

  MatrixInput input_;
  Tiling tiling_;
  DeviceArray<T> tiles_;
  /// Of the queries' rows of L.
  DeviceArray<double> squares_;
  /// The power of two by which making headroom divided the determinant.
  double shift_ = 0;
  bool is_spared_ = false;
  std::unique_ptr<Factorisation> factorisation_;
  Elimination state_;
  Vector<T> staged_;
};

Solver<Result> start_matrix(const Communicator& comm, MatrixInput input) {
  return with_scalar(input.element,
                     [&](auto zero) { return make_solver<MatrixSteps<decltype(zero)>>(comm, std::move(input)); });
}

}  // namespace

Solver<Result> start_from_tiles(const Communicator& comm, const Tiling& tiling, Array tiles, const std::string& name,
                                const Options& options) {
  const Region region(comm, "quinkit::determinant::start");
  const Element element = tiles.element();
  return start_matrix(
      comm, MatrixInput{name, options.method.value_or(Method::lu), element, tiling.size, tiling, std::move(tiles)});
}

template <class T>
Solver<Result> start(const Context& context, View<T> rows, const Options& options) {
  const Communicator& comm = Access::comm(context);
  const Region region(comm, "quinkit::determinant::start");
  options.check();
  Input matrix(comm, std::move(rows), "the matrix");
  const Index order = matrix.total_rows();
  if (matrix.columns() != order)
    refuse("{}: has {} and {}, so it is not square", matrix.name(), counted(order, "row"),
           counted(matrix.columns(), "column"));
  matrix.require_finite(comm);
  const std::string label = matrix.name();
  return start_matrix(comm, MatrixInput{label, options.method.value_or(Method::lu), element_of<T>, order,
                                        choose_tiling(comm, options, order), std::move(matrix)});
}

template Solver<Result> start(const Context&, View<float>, const Options&);
template Solver<Result> start(const Context&, View<double>, const Options&);
template Solver<Result> start(const Context&, View<std::complex<float>>, const Options&);
template Solver<Result> start(const Context&, View<std::complex<double>>, const Options&);

Solver<Result> start(const Context& context, KernelMatrix matrix, const Options& options) {
  const Communicator& comm = Access::comm(context);
  const Region region(comm, "quinkit::determinant::start");
  options.check();
  const Method method = options.method.value_or(Method::cholesky);
  if (matrix.targets && method != Method::cholesky) throw OptionError("method", "must be cholesky for targets");
  if (matrix.queries && !matrix.targets) throw OptionError("queries", "needs targets");
  Input points(comm, std::move(matrix.points), "the points");
  KernelEntries entries = gather_kernel(comm, points, matrix);
  std::optional<Predictions> predictions;
  if (matrix.queries) predictions.emplace(comm, std::move(*matrix.queries), entries);
  const Index order = points.total_rows();
  const Tiling tiling = choose_tiling(comm, {method, options.block, options.grid}, order + (matrix.targets ? 1 : 0),
                                      predictions ? predictions->in_round() : 0);
  return start_matrix(comm, MatrixInput{"the kernel of " + points.name(), method,
                                        matrix.single_precision ? element_of<float> : element_of<double>, order, tiling,
                                        std::move(entries), std::move(predictions)});
}

}  // namespace quinkit::determinant
