// NSGA-II (Deb, Pratap, Agarwal and Meyarivan, 2002), with simulated binary crossover and polynomial mutation. Every
// rank breeds and sorts on the host, and they share out the evaluations.

#include "solvers/evolve/archive.hpp"
#include "solvers/evolve/evaluator.hpp"
#include "solvers/evolve/evolution.hpp"
#include "solvers/evolve/pareto/domination.hpp"
#include "solvers/evolve/verdict.hpp"

namespace quinkit::evolve {
namespace {

/// How far a child lies from its parents' middle, in halves of their distance, for a distribution index of 15.
double crossover_spread(double draw) {
  return std::sqrt(std::sqrt(std::sqrt(std::sqrt(draw < 0.5 ? 2 * draw : 0.5 / (1 - draw)))));
}

/// As a share of the range, for a distribution index of 20.
double mutation(double draw) {
  return draw < 0.5 ? std::pow(2 * draw, 1.0 / 21) - 1 : 1 - std::pow(2 - 2 * draw, 1.0 / 21);
}

std::vector<double> picked(const std::vector<double>& rows, Index width, const std::vector<Index>& chosen) {
  std::vector<double> some;
  some.reserve(chosen.size() * width);
  for (const Index row : chosen) some.insert(some.end(), &rows[row * width], &rows[row * width] + width);
  return some;
}

/// By what share of the front's extent it dominates the members of an earlier one, on average.
double advance(const Scores& earlier, const Scores& front) {
  std::vector<double> extents(front.objectives);
  for (Index k = 0; k < front.objectives; ++k) {
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
    for (Index at = 0; at < front.size(); ++at) {
      low = std::min(low, front.value(at, k));
      high = std::max(high, front.value(at, k));
    }
    extents[k] = high > low ? high - low : std::max(1.0, std::abs(low));
  }
  const Index stride = divide_up(earlier.size(), 100);
  double sum = 0;
  for (Index old = 0; old < earlier.size(); old += stride) {
    double most = 0;
    for (Index at = 0; at < front.size(); ++at) {
      double margin = HUGE_VAL;
      for (Index k = 0; k < front.objectives; ++k)
        margin = std::min(margin, (earlier.value(old, k) - front.value(at, k)) / extents[k]);
      most = std::max(most, margin);
    }
    sum += most;
  }
  return sum / static_cast<double>(divide_up(earlier.size(), stride));
}

class Nsga2 final : public Steps {
 public:
  Nsga2(const Communicator& comm, Plan plan, CompiledObjective objective)
      : Steps(comm, "evolve"),
        plan_(std::move(plan)),
        domain_(plan_.genes),
        space_(plan_.genes),
        evaluator_(comm_, comm_, space_, std::move(objective), plan_),
        random_(plan_.seed, "nsga2"),
        scores_{plan_.objectives} {}

  std::string problem() const override {
    return fmt::format("a front of {} objectives over {} parameters, with {} members", plan_.objectives, domain_.size(),
                       plan_.members);
  }

  bool has_work() const override { return steps_ < progress().total; }

  /// If it throws, nothing has changed.
  void step(const Pause& pause) override {
    const Index count = std::min(plan_.members, plan_.budget() - evaluations_);
    const std::vector<double> children =
        steps_ == 0 ? domain_.latin_hypercube(random_, count, plan_.initial) : breed(count);
    const std::vector<double> scores = evaluator_.scores_of(children, pause);
    rows_.insert(rows_.end(), children.begin(), children.end());
    scores_.numbers.insert(scores_.numbers.end(), scores.begin(), scores.end());
    const std::vector<Index> kept = survivors(scores_, plan_.members);
    rows_ = picked(rows_, domain_.size(), kept);
    scores_.numbers = picked(scores_.numbers, plan_.objectives + 1, kept);
    evaluations_ += count;
    if (steps_++ < next_snapshot_) return;
    older_ = std::exchange(newer_, picked(scores_.numbers, plan_.objectives + 1, sort_into_fronts(scores_).front()));
    next_snapshot_ += std::max<Index>(5, steps_ / 8);
  }

  Progress progress() const override {
    const Index by_generations = plan_.generations.value_or(Plan::unlimited) + 1;
    if (!plan_.evaluations) return Progress{steps_, by_generations};
    return Progress{steps_,
                    std::min(by_generations, steps_ + divide_up(*plan_.evaluations - evaluations_, plan_.members))};
  }

  Result conclude(const Pause& /*pause*/) {
    const std::vector<Index> members = sort_into_fronts(scores_).front();
    const Scores front{plan_.objectives, picked(scores_.numbers, plan_.objectives + 1, members)};
    Result result{.value = NAN, .violation = front.violation(0), .evaluations = evaluations_};
    result.generations = steps_ - 1;
    result.front = domain_.decode(picked(rows_, domain_.size(), members));
    for (Index at = 0; at < front.size(); ++at) {
      for (Index k = 0; k < plan_.objectives; ++k)
        result.front_values.push_back(Fitness{front.violation(at), front.value(at, k)}.reported(plan_.maximize));
    }
    const Scores earlier{plan_.objectives, older_};
    result.converged = earlier.size() > 0 && earlier.violation(0) == 0 && advance(earlier, front) < 1e-3;
    check_result(comm_, result, true);
    return result;
  }

  Arrays state() override {
    Archive saved;
    archive(saved);
    Arrays state{{"nsga2", Array::of(saved.words())}};
    evaluator_.save(state);
    return state;
  }

  void restore(const SavedState& saved) override {
    comm_.together([&] {
      Archive restored(saved.read("nsga2").to_vector<Index>());
      archive(restored);
      evaluator_.restore(saved);
    });
  }

 private:
  void archive(Archive& archive) {
    archive(steps_, evaluations_, rows_, scores_.numbers, older_, newer_, next_snapshot_);
  }

  std::vector<double> breed(Index count) const {
    const Index genes = domain_.size();
    const Parents parents{Box{static_cast<int>(genes)}, rows_.data(), static_cast<int>(scores_.size()),
                          random_.for_kernels(), steps_};
    std::vector<double> children(count * genes);
    for_each_block("quinkit::evolve::breed", count, divide_up(most_serial_values, genes),
                   [&](Range some, int /*thread*/) {
                     for (Index child = some.begin; child < some.end; ++child)
                       breed(parents, child, &children[child * genes]);
                   });
    return children;
  }

  void breed(const Parents& parents, Index child, double* genes) const {
    Draws whole{};
    Draws by_gene{};
    parents.draw(child, whole, by_gene);
    // The members are in order, so the lower of two wins their tournament.
    const auto parent = [&](Word first) {
      return parents.row(
          std::min(scaled_to(whole.word(first), parents.size), scaled_to(whole.word(first + 1), parents.size)));
    };
    const double* const mother = parent(0);
    const double* const father = parent(2);
    const bool crosses = fraction_from(whole.word(4)) < 0.9;
    const Word bar = bar_for(std::min(0.5, 1.0 / static_cast<double>(std::max<std::size_t>(domain_.free.size(), 1))));
    std::copy_n(mother, domain_.size(), genes);
    for (const int j : domain_.free) {
      const Word choices = by_gene.word(3 * j);
      if (crosses && (choices & 1) != 0) {
        const double half = (father[j] - mother[j]) / 2;
        genes[j] +=
            half + ((choices & 2) != 0 ? half : -half) * crossover_spread(fraction_from(by_gene.word(3 * j + 1)));
      }
      if (choices >> 1 < bar) {
        const double draw = fraction_from(by_gene.word(3 * j + 2));
        // Small steps would seldom change an integer of a few values.
        const bool is_redrawn = domain_.genes[j].is_integer && (choices & 4) != 0;
        genes[j] = is_redrawn ? domain_.low[j] + domain_.width(j) * draw : genes[j] + domain_.width(j) * mutation(draw);
      }
      genes[j] = domain_.clamped(j, genes[j]);
    }
  }

  Plan plan_;
  Domain domain_;
  Space space_;
  Evaluator evaluator_;
  RandomStream random_;
  Index steps_ = 0;
  Index evaluations_ = 0;
  /// The members, the best first.
  std::vector<double> rows_;
  Scores scores_;
  /// The scores of two earlier fronts, which show whether it still moves.
  std::vector<double> older_;
  std::vector<double> newer_;
  Index next_snapshot_ = 0;
};

}  // namespace

Solver<Result> start_nsga2(const Communicator& comm, Plan plan, CompiledObjective objective) {
  return make_solver<Nsga2>(comm, std::move(plan), std::move(objective));
}

}  // namespace quinkit::evolve
