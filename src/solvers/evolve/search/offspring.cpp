#include "solvers/evolve/search/offspring.hpp"

#include <KokkosBlas3_gemm.hpp>

#include "core/draws.hpp"
#include "solvers/evolve/linear_algebra.hpp"
#include "solvers/evolve/loops.hpp"
#include "solvers/evolve/ranking.hpp"

namespace quinkit::evolve {
namespace {

template <class Where = Device>
void multiply(const Product& product) {
  if constexpr (is_host<Where>) {
    multiply_on_host(product);
  } else {  // the BLAS sees each matrix as its transpose
    using Columns = Kokkos::View<double**, Kokkos::LayoutLeft, Kokkos::Device<Where, typename Where::memory_space>,
                                 Kokkos::MemoryUnmanaged>;
    auto* const a = const_cast<double*>(product.a);
    KokkosBlas::gemm(
        "N", product.is_transposed ? "T" : "N", 1.0,
        Columns(const_cast<double*>(product.b), product.columns, product.depth),
        product.is_transposed ? Columns(a, product.rows, product.depth) : Columns(a, product.depth, product.rows), 0.0,
        Columns(product.c, product.columns, product.rows));
  }
}

struct DrawNormals {
  CounterRandom random;
  Index generation;
  int count;
  double* normals;

  KOKKOS_FUNCTION void operator()(Index member, Warp warp, Scratch /*scratch*/) const {
    const RandomWords words = random.words(generation, static_cast<Word>(member), 0);
    const Draws draws{words.v[0], words.v[1]};
    double* const own = normals + member * count;
    warp.each(count, [&](int k) { own[k] = normal_from(draws.word(k)); });
  }
};

/// How a gene is made from a step.
struct Axis {
  /// Among the free genes; negative for a fixed one.
  Index place;
  double low;
  double high;
  double mean;
  double size;
};

struct Place {
  const Axis* axes;
  int genes;
  int count;
  const double* normals;
  /// Null if the steps are made already.
  const double* diagonal;
  double* steps;
  double* rows;

  KOKKOS_FUNCTION void operator()(Index member, Warp warp, Scratch /*scratch*/) const {
    double* const step = steps + member * count;
    if (diagonal != nullptr) warp.each(count, [&](int k) { step[k] = normals[member * count + k] * diagonal[k]; });
    warp.each(genes, [&](int j) {
      const Axis axis = axes[j];
      rows[member * genes + j] =
          axis.place < 0 ? axis.low : folded(axis.mean + axis.size * step[axis.place], axis.low, axis.high);
    });
  }
};

struct Weigh {
  const Ranked* ranked;
  const double* by_rank;
  int count;
  bool is_diagonal;
  const double* normals;
  const double* steps;
  /// By member: the positive weights, and then all.
  double* positive;
  double* weights;
  /// The weighted steps, or the squared ones for a diagonal form.
  double* terms;

  KOKKOS_FUNCTION void operator()(Index rank, Warp warp, Scratch /*scratch*/) const {
    const Index member = ranked[rank].member;
    const Index first = member * count;
    double weight = by_rank[rank];
    if (weight < 0) {
      double squared = 0;
      warp.each(count, [&](int k) { squared += normals[first + k] * normals[first + k]; });
      weight *= count / (warp.sum(squared) + 1e-30);
    }
    warp.each(count, [&](int k) { terms[first + k] = steps[first + k] * (is_diagonal ? steps[first + k] : weight); });
    positive[member] = weight > 0 ? weight : 0;
    weights[member] = weight;
  }
};

class DeviceOffspring final : public Offspring {
 public:
  DeviceOffspring(const Domain& domain, const std::vector<double>& weights, bool is_diagonal,
                  const RandomStream& random)
      : domain_(domain),
        members_(std::ssize(weights)),
        count_(static_cast<int>(domain.free.size())),
        is_diagonal_(is_diagonal),
        random_(random.for_kernels()),
        by_rank_(weights),
        weights_(2 * members_),
        normals_(members_ * count_),
        steps_(normals_.size()),
        terms_(normals_.size()),
        sums_(count_ + Index{count_} * (is_diagonal ? 1 : count_)) {}

  void set_factor(const std::vector<double>& factor) override { factor_.assign(factor); }

  void draw(Index generation, const std::vector<double>& mean, const std::vector<double>& sizes,
            const Trials& trials) override {
    std::vector<Axis> axes(domain_.size());
    for (Index j = 0; j < domain_.size(); ++j) axes[j] = Axis{-1, domain_.low[j], domain_.high[j]};
    for (int k = 0; k < count_; ++k) {
      Axis& axis = axes[domain_.free[k]];
      axis = Axis{k, axis.low, axis.high, mean[k], sizes[k]};
    }
    axes_.assign(axes);
    each_row("quinkit::evolve::draw_normals", members_, count_,
             DrawNormals{random_, generation, count_, normals_.data()});
    if (!is_diagonal_)
      multiply(Product{normals_.data(), false, factor_.data(), steps_.data(), members_, count_, count_});
    each_row("quinkit::evolve::place", members_, domain_.size(),
             Place{axes_.data(), static_cast<int>(domain_.size()), count_, normals_.data(),
                   is_diagonal_ ? factor_.data() : nullptr, steps_.data(), trials.rows});
  }

  Moments moments(const Trials& trials) override {
    double* const positive = weights_.data();
    double* const weights = positive + members_;
    each_row("quinkit::evolve::weigh", members_, count_,
             Weigh{ranking_.of(trials.fitness, members_), by_rank_.data(), count_, is_diagonal_, normals_.data(),
                   steps_.data(), positive, weights, terms_.data()});
    multiply(Product{positive, false, normals_.data(), sums_.data(), 1, members_, count_});
    multiply(is_diagonal_
                 ? Product{weights, false, terms_.data(), sums_.data() + count_, 1, members_, count_}
                 : Product{terms_.data(), true, steps_.data(), sums_.data() + count_, count_, members_, count_});
    return Moments{ranking_.best(), sums_.to_vector(Range{0, count_}), sums_.to_vector(Range{count_, sums_.size()})};
  }

 private:
  const Domain& domain_;
  Index members_;
  int count_;
  bool is_diagonal_;
  CounterRandom random_;
  DeviceArray<double> by_rank_;
  DeviceArray<double> weights_;
  DeviceArray<double> normals_;
  DeviceArray<double> steps_;
  DeviceArray<double> terms_;
  DeviceArray<double> sums_;
  DeviceArray<double> factor_;
  DeviceArray<Axis> axes_;
  Ranking ranking_;
};

}  // namespace

std::unique_ptr<Offspring> make_offspring(const Domain& domain, const std::vector<double>& weights, bool is_diagonal,
                                          const RandomStream& random) {
  return std::make_unique<DeviceOffspring>(domain, weights, is_diagonal, random);
}

}  // namespace quinkit::evolve
