// L-SHADE (Tanabe and Fukunaga, 2014): differential evolution whose rates follow those that succeeded, with an archive
// of replaced members and a population that shrinks to four as the budget is spent.

#include <utility>

#include "solvers/evolve/island.hpp"
#include "solvers/evolve/ranking.hpp"

namespace quinkit::evolve {
namespace {

constexpr Index smallest = 4;
Index archive_room(Index size) { return (13 * size + 2) / 5; }

/// The members that one thread sums over, in order.
constexpr Index batch_size = is_host<Device> ? Index{1} << 40 : 64;

/// Of the trials in a batch that beat their members.
struct Successes {
  Index count;
  /// The largest finite one.
  double gain;
};

/// Of their rates, weighted.
struct RateSums {
  Rates sums;
  Rates squares;
};

struct Contest {
  const Fitness* fitness;
  Trials trials;

  KOKKOS_FUNCTION bool wins(Index member) const {
    return member < trials.count && !fitness[member].beats(trials.fitness[member]);
  }

  /// Calls `use(member, gain)`.
  template <class Use>
  KOKKOS_FUNCTION void each_success(Index batch, const Use& use) const {
    for (Index member = batch * batch_size; member < (batch + 1) * batch_size && member < trials.count; ++member) {
      const Fitness own = fitness[member];
      const Fitness tried = trials.fitness[member];
      if (tried.beats(own))
        use(member, tried.violation == own.violation ? own.value - tried.value : own.violation - tried.violation);
    }
  }
};

struct CountSuccesses {
  Contest contest;
  Successes* successes;

  KOKKOS_FUNCTION void operator()(Index batch) const {
    Successes found{};
    contest.each_success(batch, [&](Index /*member*/, double gain) {
      ++found.count;
      found.gain = gain < HUGE_VAL && gain > found.gain ? gain : found.gain;
    });
    successes[batch] = found;
  }
};

/// Takes the successes before each batch and the largest gain of all; an infinite one counts as that.
struct SumSuccesses {
  Contest contest;
  const Rates* used;
  const Successes* successes;
  RateSums* rate_sums;
  int* replaced;

  KOKKOS_FUNCTION void operator()(Index batch) const {
    Successes earlier = successes[batch];
    RateSums found{};
    contest.each_success(batch, [&](Index member, double gain) {
      replaced[earlier.count++] = static_cast<int>(member);
      const double weight = gain < earlier.gain ? gain / earlier.gain : 1;
      const Rates rates = used[member];
      found.sums = Rates{found.sums.f + weight * rates.f, found.sums.cr + weight * rates.cr};
      found.squares =
          Rates{found.squares.f + weight * rates.f * rates.f, found.squares.cr + weight * rates.cr * rates.cr};
    });
    rate_sums[batch] = found;
  }
};

struct ClearHeirs {
  int* heirs;

  KOKKOS_FUNCTION void operator()(Index place) const { heirs[place] = INT_MAX; }
};

/// While the archive is too long, its last entry takes a random place. Each place's heir is the last that does so.
struct ChooseHeirs {
  CounterRandom random;
  Index generation;
  Index room;
  int* heirs;

  KOKKOS_FUNCTION void operator()(Index excess) const {
    const auto last = static_cast<Word>(room + excess);
    const Word place = scaled_to(random.words(generation, last + 1, 3).v[0], last + 1);
    if (place != last) Kokkos::atomic_fetch_min(heirs + place, static_cast<int>(last));
  }
};

/// The replaced members count as entries after those that were `archived`.
struct FillArchive {
  Parents parents;
  const int* heirs;
  const int* replaced;
  Index archived;
  double* archive;

  KOKKOS_FUNCTION void operator()(Index place, Warp warp, Scratch /*scratch*/) const {
    Index entry = place;
    while (heirs[entry] != INT_MAX) entry = heirs[entry];
    if (entry == place && place < archived) return;
    const int genes = parents.box.genes;
    const double* const source = entry < archived ? archive + entry * genes : parents.row(replaced[entry - archived]);
    warp.each(genes, [&](int j) { archive[place * genes + j] = source[j]; });
  }
};

struct Survive {
  Contest contest;
  Fitness* fitness;
  const double** sources;
  Parents parents;

  KOKKOS_FUNCTION void operator()(Index member) const {
    const bool wins = contest.wins(member);
    sources[member] = wins ? contest.trials.rows + member * parents.box.genes : parents.row(member);
    if (wins) fitness[member] = contest.trials.fitness[member];
  }
};

struct GatherRows {
  const Ranked* ranked;
  const double* const* sources;
  int genes;
  double* rows;
  Fitness* fitness;

  KOKKOS_FUNCTION void operator()(Index row, Warp warp, Scratch /*scratch*/) const {
    const double* const source = sources[ranked[row].member];
    warp.each(genes, [&](int j) { rows[row * genes + j] = source[j]; });
    if (warp.lane == 0) fitness[row] = ranked[row].fitness;
  }
};

class LshadeIsland final : public Island {
 public:
  LshadeIsland(const Space& space, const Plan& plan, Index number, std::optional<Inline> objective)
      : Island(space, plan, number, objective),
        first_size_(size_),
        next_(rows_.size()),
        archive_(archive_room(size_) * box_.genes),
        sources_(size_),
        used_(size_),
        replaced_(size_),
        heirs_(archive_room(size_) + size_),
        memory_(Adaptive::memories, Rates{0.5, 0.5}) {}

  std::vector<double> save() const override {
    std::vector<double> saved = Island::save();
    for (const Rates rates : memory_) saved.insert(saved.end(), {rates.f, rates.cr});
    saved.insert(saved.end(), {static_cast<double>(next_memory_), static_cast<double>(archived_)});
    const std::vector<double> archive = archive_.to_vector(Range{0, archived_ * box_.genes});
    saved.insert(saved.end(), archive.begin(), archive.end());
    return saved;
  }

  void restore(std::span<const double>& saved) override {
    Island::restore(saved);
    const double* next = saved.data();
    for (Rates& rates : memory_) {
      rates = Rates{next[0], next[1]};
      next += 2;
    }
    next_memory_ = static_cast<Index>(*next++);
    archived_ = static_cast<Index>(*next++);
    archive_.copy_in(0, next, archived_ * box_.genes);
    saved = saved.subspan(next - saved.data() + archived_ * box_.genes);
    settle();
  }

 private:
  void vary(Index generation, const Trials& trials) override {
    Adaptive make{parents(generation), archive_.data(), static_cast<int>(archived_), {}, used_.data()};
    std::copy(memory_.begin(), memory_.end(), make.memory);
    make_trials(make, trials);
  }

  void select(Index generation, const Trials& trials, double spent) override {
    const auto planned =
        std::llround(static_cast<double>(first_size_) - static_cast<double>(first_size_ - smallest) * spent);
    const Index size = std::clamp<Index>(planned, smallest, size_);
    const Index entries = archived_ + learn(Contest{fitness_.data(), trials});
    const Index kept = std::min(entries, archive_room(size));
    each_item("quinkit::evolve::clear_heirs", entries, ClearHeirs{heirs_.data()});
    each_item("quinkit::evolve::choose_heirs", entries - kept, ChooseHeirs{random_, generation, kept, heirs_.data()});
    each_row("quinkit::evolve::fill_archive", kept, box_.genes,
             FillArchive{parents(generation), heirs_.data(), replaced_.data(), archived_, archive_.data()});
    archived_ = kept;
    arrange(trials, size);
  }

  /// Remembers weighted Lehmer means of the rates that succeeded, lists the members they beat, and says how many.
  Index learn(const Contest& contest) {
    successes_.resize(divide_up(contest.trials.count, batch_size));
    each_item("quinkit::evolve::count_successes", successes_.size(), CountSuccesses{contest, successes_.data()});
    std::vector<Successes> batches = successes_.to_vector();
    Successes all{};
    for (Successes& batch : batches) {
      all.count += std::exchange(batch.count, all.count);
      all.gain = std::max(all.gain, batch.gain);
    }
    if (all.count == 0) return 0;
    for (Successes& batch : batches) batch.gain = all.gain;
    successes_.assign(batches);
    rate_sums_.resize(successes_.size());
    each_item("quinkit::evolve::sum_successes", successes_.size(),
              SumSuccesses{contest, used_.data(), successes_.data(), rate_sums_.data(), replaced_.data()});
    Rates sums{};
    Rates squares{};
    for (const RateSums& batch : rate_sums_.to_vector()) {
      sums = Rates{sums.f + batch.sums.f, sums.cr + batch.sums.cr};
      squares = Rates{squares.f + batch.squares.f, squares.cr + batch.squares.cr};
    }
    const bool is_terminal = sums.cr == 0 || (memory_[next_memory_].cr < 0 && !plan_.is_version_1);
    memory_[next_memory_] = Rates{squares.f / sums.f, is_terminal ? -1 : squares.cr / sums.cr};
    next_memory_ = (next_memory_ + 1) % Adaptive::memories;
    return all.count;
  }

  /// Puts the best `size` of the members, or of the trials that are no worse, in order.
  void arrange(const Trials& trials, Index size) {
    each_item("quinkit::evolve::survive", size_,
              Survive{Contest{fitness_.data(), trials}, fitness_.data(), sources_.data(), parents(0)});
    each_row(
        "quinkit::evolve::gather_rows", size, box_.genes,
        GatherRows{ranking_.of(fitness_.data(), size_), sources_.data(), box_.genes, next_.data(), fitness_.data()});
    std::swap(rows_, next_);
    size_ = size;
  }

  void settle() override { arrange(Trials{}, size_); }
  void note_best() override { history_.push_back(ranking_.best()); }

  Index first_size_;
  Index archived_ = 0;
  DeviceArray<double> next_;
  DeviceArray<double> archive_;
  DeviceArray<const double*> sources_;
  DeviceArray<Rates> used_;
  DeviceArray<int> replaced_;
  DeviceArray<int> heirs_;
  DeviceArray<Successes> successes_;
  DeviceArray<RateSums> rate_sums_;
  Ranking ranking_;
  std::vector<Rates> memory_;
  Index next_memory_ = 0;
};

}  // namespace

std::unique_ptr<Island> make_lshade_island(const Space& space, const Plan& plan, Index number,
                                           std::optional<Inline> objective) {
  return std::make_unique<LshadeIsland>(space, plan, number, objective);
}

}  // namespace quinkit::evolve
