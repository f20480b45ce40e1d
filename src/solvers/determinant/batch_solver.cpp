#include <quinkit/determinant.hpp>

#include "core/device_input.hpp"
#include "core/steps.hpp"
#include "solvers/determinant/batch.hpp"
#include "solvers/determinant/entries.hpp"

namespace quinkit::determinant {
namespace {

constexpr std::array<const char*, 4> answer_names{"sign", "logabsdet", "det", "pivot_ratio"};

enum class Headroom : char { ample, made, spared };

template <class Real>
struct MakeHeadroom {
  Real* parts;
  Index count;
  Real largest;
  Real factor;
  Headroom* outcomes;

  KOKKOS_FUNCTION void operator()(Index matrix, Warp warp, Scratch /*scratch*/) const {
    Real* const own = parts + matrix * count;
    int lacks = 0;
    int would_lose = 0;
    warp.each(count, [&](Index at) {
      lacks |= std::abs(own[at]) > largest ? 1 : 0;
      would_lose |= would_underflow(own[at]) ? 1 : 0;
    });
    lacks = warp.max(lacks);
    would_lose = warp.max(would_lose);
    outcomes[matrix] = lacks == 0 ? Headroom::ample : would_lose == 0 ? Headroom::made : Headroom::spared;
    if (lacks > would_lose) warp.each(count, [&](Index at) { own[at] *= factor; });
  }
};

/// Undoes that in the answers, and sums them up.
struct Survey {
  /// Null if no matrix was divided.
  const Headroom* headrooms;
  int shift;
  int parts;
  double doubtful_ratio;
  double* logs;
  double* dets;
  const double* ratios;

  KOKKOS_FUNCTION void operator()(Index i, Index& first_faulty, Index& singular, Index& doubtful, double& lowest,
                                  double& highest) const {
    if (headrooms != nullptr && headrooms[i] == Headroom::made) {
      logs[i] += shift * 0.6931471805599453;
      for (int part = 0; part < parts; ++part) dets[parts * i + part] = std::ldexp(dets[parts * i + part], shift);
    }
    const double log = logs[i];
    if ((ratios[i] < 0 || !(log < HUGE_VAL)) && i < first_faulty) first_faulty = i;
    if (log == -HUGE_VAL) {
      ++singular;
      return;
    }
    doubtful += ratios[i] < doubtful_ratio ? 1 : 0;
    lowest = log < lowest ? log : lowest;
    highest = log > highest ? log : highest;
  }
};

/// Step s of S takes the matrices whose number leaves s when divided by S, so that all ranks have work in each step.
/// `Given` is the caller's type for T.
template <class T, class Given>
class BatchSteps final : public Steps {
 public:
  BatchSteps(const Communicator& comm, Input matrices, Index order, const Options& options)
      : Steps(comm, "determinant"),
        input_(std::move(matrices)),
        order_(order),
        method_(options.method.value_or(Method::lu)),
        total_(input_.total_rows()),
        mine_(input_.mine()) {
    // A step of about a second's work on a few cores.
    const Index usual =
        std::clamp<Index>((Index{1} << 35) / std::max<Index>(order * order * order, 1), 1024, Index{1} << 24);
    steps_ = divide_up(total_, std::clamp<Index>(options.block.value_or(usual), 1, total_ + 1));
    const double at_most = input_.require_finite(comm_);
    is_borrowed_ = !has_gpu() && !input_.is_given_up();
    matrices_ = to_device<T>(comm_, input_, has_gpu());
    {
      const TransferClock clock(comm_.counters().seconds_uploading);
      for (std::size_t i = 0; i < answers_.size(); ++i) {
        answers_[i].resize(mine_.size() * element_of_answer(i).bytes / 8);
        answers_[i].fill(0);
      }
    }
    comm_.together([&] { check_entries(at_most); });
    spares_any_ = comm_.any(std::ranges::count(headrooms_.to_vector(), Headroom::spared) > 0);
  }

  std::string problem() const override {
    return fmt::format("{} matrices of order {} in {}", total_, order_, input_.element().name());
  }

  void restore(const SavedState& saved) override {
    if (spares_any_ && !saved.has(spared_mark)) return;
    comm_.together([&] {
      const std::vector<Index> steps = saved.read("steps").to_vector<Index>();
      done_ = steps[0];
      steps_ = steps[1];
      for (std::size_t i = 0; i < answers_.size(); ++i)
        answers_[i] = DeviceArray<double>(saved.read_part(answer_names[i], mine_));
    });
  }

  Arrays state() override {
    Arrays state;
    for (std::size_t i = 0; i < answers_.size(); ++i)
      state[answer_names[i]] = answers_[i].to_array(element_of_answer(i), Shape{total_}, mine_);
    state["steps"] = Array::of(std::vector<Index>{done_, steps_});
    if (spares_any_) state[spared_mark] = Array::scalar(Index{1});
    return state;
  }

  bool has_work() const override { return done_ < steps_; }

  void step(const Pause& /*pause*/) override {
    const Index first = (done_ + steps_ - mine_.begin % steps_) % steps_;
    const Index count = divide_up(std::max<Index>(mine_.size() - first, 0), steps_);
    comm_.interruptibly(std::pow(order_, 3) * static_cast<double>(divide_up(total_, steps_)) / 8, [&] {
      eliminate(Batch<T>{matrices_.data(), order_, first, steps_, count, method_, answers_[0].data(),
                         answers_[1].data(), answers_[2].data(), answers_[3].data()});
    });
    ++done_;
  }

  Progress progress() const override { return Progress{done_, steps_}; }

  BatchResult<Given> conclude(const Pause& /*pause*/) {
    BatchResult<Given> result;
    Index faulty = 0;
    Index doubtful = 0;
    const Survey survey{headrooms_.data(),     static_cast<int>(headroom_bits * order_),
                        is_complex<T> ? 2 : 1, doubtful_ratio<T>(order_),
                        answers_[1].data(),    answers_[2].data(),
                        answers_[3].data()};
    Kokkos::parallel_reduce("quinkit::determinant::survey", Loop(0, mine_.size()), survey, Kokkos::Min<Index>(faulty),
                            Kokkos::Sum<Index>(result.singular), Kokkos::Sum<Index>(doubtful),
                            Kokkos::Min<double>(result.lowest), Kokkos::Max<double>(result.highest));
    Kokkos::fence();
    using Number = typename BatchResult<Given>::Number;
    result.signs = download_result<Number>(comm_, answers_[0]);
    result.logabsdets = download_result<double>(comm_, answers_[1]);
    result.dets = download_result<Number>(comm_, answers_[2]);
    result.pivot_ratios = download_result<double>(comm_, answers_[3]);
    comm_.together([&] {
      if (faulty >= mine_.size()) return;
      const double ratio = result.pivot_ratios[faulty];
      if (ratio < 0) refuse_not_positive(label_of(faulty), static_cast<Index>(-ratio) - 1);
      refuse_overflow(label_of(faulty));
    });
    result.singular = comm_.total(result.singular);
    result.lowest = -comm_.largest(-result.lowest);
    result.highest = comm_.largest(result.highest);
    if (doubtful = comm_.total(doubtful); doubtful > 0) {
      comm_.warn(
          fmt::format("{} of the determinants have a pivot_ratio below {:.2g}, and are doubtful unless their matrices "
                      "are merely badly scaled",
                      doubtful, doubtful_ratio<T>(order_)));
    }
    return result;
  }

 private:
  Element element_of_answer(std::size_t i) const {
    return i % 2 == 0 && is_complex<T> ? element_of<double>.as_complex() : element_of<double>;
  }
  std::string label_of(Index i) const { return fmt::format("{}, matrix {}", input_.name(), mine_.begin + i); }

  /// No entry is larger than `at_most`.
  void check_entries(double at_most) {
    const Index values = order_ * order_;
    if (method_ == Method::cholesky) {
      if (const std::optional<Index> at = first_asymmetry(matrices_.data(), mine_.size(), order_, order_))
        refuse_asymmetry(label_of(*at / values), *at / order_ % order_, *at % order_);
    } else if (at_most > largest_with_headroom<T> && lacks_headroom(matrices_)) {
      if (is_borrowed_) matrices_ = DeviceArray<T>(input_.take_writable());
      headrooms_.resize(mine_.size());
      WarpLauncher().run(
          "quinkit::determinant::make_headroom", mine_.size(), {},
          MakeHeadroom<RealOf<T>>{reinterpret_cast<RealOf<T>*>(matrices_.data()), values * (is_complex<T> ? 2 : 1),
                                  largest_with_headroom<T>, headroom<T>, headrooms_.data()});
    }
  }

  Input input_;
  Index order_;
  Method method_;
  Index total_;
  Range mine_;
  Index steps_ = 0;
  Index done_ = 0;
  /// The CPU's kernels only read the matrices.
  bool is_borrowed_ = false;
  DeviceArray<T> matrices_;
  /// Empty if all have enough.
  DeviceArray<Headroom> headrooms_;
  bool spares_any_ = false;
  std::array<DeviceArray<double>, answer_names.size()> answers_;
};

}  // namespace

template <class T>
Solver<BatchResult<T>> start_batch(const Context& context, View<T> matrices, const Options& options) {
  const Communicator& comm = Access::comm(context);
  const Region region(comm, "quinkit::determinant::start");
  options.check();
  Input input(comm, std::move(matrices), "the matrices");
  const Index order = std::llround(std::sqrt(static_cast<double>(input.columns())));
  if (order * order != input.columns())
    refuse("{}: a row of {} values is no square matrix", input.name(), input.columns());
  using Own = std::conditional_t<std::is_floating_point_v<T>, T, ComplexOf<decltype(std::real(T()))>>;
  return make_solver<BatchSteps<Own, T>>(comm, std::move(input), order, options);
}

template Solver<BatchResult<float>> start_batch(const Context&, View<float>, const Options&);
template Solver<BatchResult<double>> start_batch(const Context&, View<double>, const Options&);
template Solver<BatchResult<std::complex<float>>> start_batch(const Context&, View<std::complex<float>>,
                                                              const Options&);
template Solver<BatchResult<std::complex<double>>> start_batch(const Context&, View<std::complex<double>>,
                                                               const Options&);

}  // namespace quinkit::determinant
