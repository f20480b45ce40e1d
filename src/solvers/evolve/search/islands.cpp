// L-SHADE, differential evolution or the genetic algorithm, as one method of a search.

#include <utility>

#include "solvers/evolve/island.hpp"
#include "solvers/evolve/search/method.hpp"

namespace quinkit::evolve {
namespace {

class Islands final : public Method {
 public:
  Islands(const Space& space, Plan plan) : plan_(std::move(plan)) {
    for (Index number = 0; number < plan_.island_count; ++number)
      islands_.push_back(make_island(space, plan_, number, std::nullopt));
  }

  Index size() const override {
    return std::clamp<Index>(plan_.budget() - evaluations_, 0, offspring_of(islands_, generation_));
  }

  void propose(const Trials& trials) override { evolve::propose(islands_, generation_, trials); }

  void accept(const Trials& trials, const Outlook& outlook) override {
    evaluations_ += trials.count;
    evolve::accept(islands_, generation_, trials, plan_.spent(generation_, evaluations_));
    if (plan_.migrates_after(generation_++)) migrate(islands_, islands_.back()->emigrant());
    Extremes all;
    for (const std::unique_ptr<Island>& island : islands_) {
      island->take_history();
      const Extremes own = island->extremes();
      all.best = own.best.beats(all.best) ? own.best : all.best;
      all.worst = all.worst.beats(own.worst) ? own.worst : all.worst;
    }
    if (all.worst.violation == 0 && outlook.is_negligible(all.worst.value - all.best.value, all.best.value))
      status_ = Status::converged;
  }

  void archive(Archive& archive) override {
    archive(generation_, evaluations_);
    for (std::size_t at = 0; generation_ > 0 && at < islands_.size(); ++at) {
      std::vector<double> saved = archive.is_restoring() ? std::vector<double>() : islands_[at]->save();
      archive(saved);
      std::span<const double> rest = saved;
      if (archive.is_restoring()) islands_[at]->restore(rest);
    }
  }

 private:
  Plan plan_;
  IslandList islands_;
  Index generation_ = 0;
  Index evaluations_ = 0;
};

}  // namespace

std::unique_ptr<Method> make_islands(const Space& space, Plan plan) {
  return std::make_unique<Islands>(space, std::move(plan));
}

}  // namespace quinkit::evolve
