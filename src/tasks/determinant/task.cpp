#include "tasks/determinant/task.hpp"

#include "core/text.hpp"
#include "tasks/determinant/inputs.hpp"
#include "tasks/solver_task.hpp"

namespace quinkit::determinant {
namespace {

/// Calls `work` with a zero of the library's type for `element`.
template <class Work>
auto with_number(Element element, const Work& work) {
  if (element.kind != Element::Kind::complex) return with_real(element, work);
  return element.bytes == 8 ? work(std::complex<float>()) : work(std::complex<double>());
}

class MatrixTask final : public SolverTask<Result> {
 public:
  MatrixTask(const Communicator& comm, const Settings& settings, Inputs inputs)
      : SolverTask(comm, settings), inputs_(std::move(inputs)) {}

  bool can_pause() const override { return !is_long_and_sparse_; }

  Arrays results() override {
    Arrays results{{"sign", number(result_.sign)},
                   {"det", number(result_.det)},
                   {"logabsdet", Array::scalar(result_.logabsdet)},
                   {"pivot_ratio", Array::scalar(result_.pivot_ratio)}};
    if (!is_sparse()) results["pivots"] = Array::of(result_.pivots);
    if (const Process* const process = std::get_if<Process>(&inputs_.matrix))
      process->add_predictions(comm_, result_, results);
    if (result_.quadratic_form) results["quadratic_form"] = Array::scalar(*result_.quadratic_form);
    if (result_.log_likelihood) results["log_likelihood"] = Array::scalar(*result_.log_likelihood);
    return results;
  }

  std::string summary() const override {
    const std::string matrix = fmt::format("a {1}{0} x {0} matrix", inputs_.order, is_sparse() ? "sparse " : "");
    if (result_.logabsdet == -INFINITY) return matrix + " that is singular";
    const std::string sign = has_phase() ? fmt::format("({:.6g}{:+.6g}i)·", result_.sign.real(), result_.sign.imag())
                             : result_.sign.real() < 0 ? "-"
                                                       : "";
    const Process* const process = std::get_if<Process>(&inputs_.matrix);
    const Index queries = process != nullptr ? process->queries() : 0;
    return fmt::format("{} with determinant {}exp({}){}{}", matrix, sign, format_real(result_.logabsdet, 12),
                       result_.log_likelihood ? ", log-likelihood " + format_real(*result_.log_likelihood, 10) : "",
                       queries > 0 ? ", and " + counted(queries, "prediction") : "");
  }

 private:
  Solver<Result> start(const Context& context) override {
    if (auto* const process = std::get_if<Process>(&inputs_.matrix))
      return determinant::start(context, process->take_matrix(), inputs_.options);
    if (is_sparse()) {
      const EntryList list = std::move(std::get<EntryList>(inputs_.matrix));
      return has_phase() ? start_sparse(context, list, list.complex) : start_sparse(context, list, list.real);
    }
    if (auto* const tiles = std::get_if<Tiles>(&inputs_.matrix))
      return start_from_tiles(comm_, tiles->tiling, std::move(tiles->values), tiles->label, inputs_.options);
    auto& dense = std::get<Dense>(inputs_.matrix);
    return with_number(inputs_.element, [&](auto zero) {
      return determinant::start(context, hand_over<decltype(zero)>(dense), inputs_.options);
    });
  }

  template <class T>
  Solver<Result> start_sparse(const Context& context, const EntryList& list, const std::vector<T>& values) {
    constexpr Index done_within_a_second = 20'000;
    is_long_and_sparse_ = comm_.total(std::ssize(values)) > done_within_a_second;
    SparseMatrix<T> matrix{inputs_.order, View<Index>(list.rows), View<Index>(list.columns), View<T>(values),
                           inputs_.memory};
    matrix.values.names.whole = list.label;
    return determinant::start(context, std::move(matrix), inputs_.options);
  }

  bool is_sparse() const { return std::holds_alternative<EntryList>(inputs_.matrix); }
  bool has_phase() const { return inputs_.element.kind == Element::Kind::complex; }
  Array number(std::complex<double> value) const {
    return has_phase() ? Array::scalar(value) : Array::scalar(value.real());
  }

  Inputs inputs_;
  bool is_long_and_sparse_ = false;
};

template <class T>
class BatchTask final : public SolverTask<BatchResult<T>> {
 public:
  BatchTask(const Communicator& comm, const Settings& settings, Inputs inputs)
      : SolverTask<BatchResult<T>>(comm, settings),
        inputs_(std::move(inputs)),
        dense_(std::get<Dense>(inputs_.matrix)) {}

  Arrays results() override {
    const auto per_matrix = [&](const auto& values) {
      return array_of(values, {dense_.values.total_rows()}, dense_.values.rows());
    };
    Arrays results{{"sign", per_matrix(result_.signs)},
                   {"logabsdet", per_matrix(result_.logabsdets)},
                   {"det", per_matrix(result_.dets)},
                   {"pivot_ratio", per_matrix(result_.pivot_ratios)}};
    dense_.save_origin(results);
    return results;
  }

  std::string summary() const override {
    const Index total = dense_.values.total_rows();
    return fmt::format("a batch of {0} of size {1} x {1}, {2} of them singular{3}", format_count(total), inputs_.order,
                       format_count(result_.singular),
                       result_.singular < total
                           ? fmt::format(", with ln |det| from {} to {}", format_real(result_.lowest, 6),
                                         format_real(result_.highest, 6))
                           : "");
  }

 private:
  using SolverTask<BatchResult<T>>::result_;

  Solver<BatchResult<T>> start(const Context& context) override {
    return start_batch(context, hand_over<T>(dense_), inputs_.options);
  }

  Inputs inputs_;
  Dense& dense_;
};

}  // namespace

std::unique_ptr<Task> load(const SourceContext& context, const Settings& settings) {
  Inputs inputs = read_inputs(context, settings);
  const Dense* const dense = std::get_if<Dense>(&inputs.matrix);
  if (dense == nullptr || dense->shape.size() != 3)
    return std::make_unique<MatrixTask>(context.comm, settings, std::move(inputs));
  return with_number(inputs.element, [&](auto zero) -> std::unique_ptr<Task> {
    return std::make_unique<BatchTask<decltype(zero)>>(context.comm, settings, std::move(inputs));
  });
}

}  // namespace quinkit::determinant
