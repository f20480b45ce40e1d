#include "solvers/bandit/device.hpp"

#include "core/device_array.hpp"
#ifdef KOKKOS_ENABLE_CUDA
#include "solvers/bandit/cuda/forest.hpp"
#include "solvers/bandit/cuda/select.hpp"
#endif

namespace quinkit::bandit {
namespace {

template <class T>
struct SelectRows {
  Scoring<T> job;

  KOKKOS_FUNCTION void operator()(Index row) const { select_row(job, row); }
};

template <class T>
struct SelectRowsByForest {
  Scoring<T> job;
  ForestView forest;

  KOKKOS_FUNCTION void operator()(Index row) const { select_row(job, forest, row); }
};

/// Returns where they are now.
template <class T>
const T* upload_into(DeviceArray<T>& array, const T* values, Index count) {
  array.resize(count);
  array.copy_in(0, values, count);
  return array.data();
}

/// A thread takes one term of a few observations, and adds to memory only when their group changes.
template <class T>
struct AddTerms {
  static constexpr Index run = 16;

  Scoring<T> job;
  FixedPoint format;
  const Term* terms;
  Index term_count;
  const Observations::Item* items;
  Index item_count;
  const double* rewards;
  Index reward_count;
  Index* limbs;
  Index limbs_per_copy;
  Index copies;

  KOKKOS_FUNCTION void operator()(Index at) const {
    const Term term = terms[at % term_count];
    const Index first = at / term_count * run;
    const Index end = first + run < item_count ? first + run : item_count;
    Index high = 0;
    Index low = 0;
    for (Index item = first; item < end; ++item) {
      const Index row = items[item].row;
      const double left = term.left < job.features ? job.feature(row, term.left)
                                                   : rewards[item * reward_count + term.left - job.features];
      format.add_two_limbs(left * job.feature(row, term.right) * term.scale, high, low);
      if (item + 1 < end && items[item + 1].group == items[item].group) continue;
      Index* const into =
          limbs + first / run % copies * limbs_per_copy + 2 * (items[item].group * term_count + at % term_count);
      Kokkos::atomic_add(into, high);
      Kokkos::atomic_add(into + 1, low);
      high = low = 0;
    }
  }
};

template <class T>
class OnDevice final : public DeviceKernels<T> {
 public:
  OnDevice(const Rows& rows, const Scoring<T>& job, bool is_portable)
      : job_(job),
        is_portable_(is_portable),
        contexts_(rows.contexts),
        chosen_(rows.contexts.rows().size()),
        scores_(chosen_.size()),
        ranked_actions_(chosen_.size() * job.top),
        ranked_scores_(chosen_.size() * job.top),
        overflowed_(std::vector<int>(1)) {
    if (rows.allowed) job_.allowed = (allowed_ = DeviceArray<Word>(*rows.allowed)).data();
    if (rows.numbers) job_.numbers = (numbers_ = DeviceArray<Index>(*rows.numbers)).data();
    job_.contexts = contexts_.data();
    job_.chosen = chosen_.data();
    job_.scores = scores_.data();
    job_.ranked_actions = ranked_actions_.data();
    job_.ranked_scores = ranked_scores_.data();
    job_.overflowed = overflowed_.data();
  }

  void upload_model(const Scoring<T>& job) override {
    const Index weights = Index{job.actions} * job.features;
    model_.resize(weights + job.factor_count * triangle(job.features));
    model_.copy_in(0, job.weights, weights);
    model_.copy_in(weights, job.factors, model_.size() - weights);
    job_.weights = model_.data();
    job_.factors = model_.data() + weights;
#ifdef KOKKOS_ENABLE_CUDA
    if (!is_portable_) tuned_.arrange(job_);
#endif
  }

  void upload_forest(const ForestView& forest) override {
    forest_ = forest;
    forest_.firsts = upload_into(firsts_, forest.firsts, forest.trees + 1);
    forest_.nodes = upload_into(nodes_, forest.nodes, forest.firsts[forest.trees]);
    forest_.edges = upload_into(edges_, forest.edges, Index{job_.columns} * edge_count);
    forest_.leaves = upload_into(leaves_, forest.leaves, forest.leaves_of(forest.trees) - forest.leaves);
  }

  bool select(Range rows) override {
    if (!select_tuned(rows)) select_portably(Loop(rows.begin, rows.end));
    return overflowed_.to_vector().front() == 0;
  }

  void download(Range rows, const Scoring<T>& job) const override {
    chosen_.copy_out(rows, job.chosen + rows.begin);
    scores_.copy_out(rows, job.scores + rows.begin);
    const Range places{rows.begin * job.top, rows.end * job.top};
    ranked_actions_.copy_out(places, job.ranked_actions + places.begin);
    ranked_scores_.copy_out(places, job.ranked_scores + places.begin);
  }

  void add_terms(const Terms& terms, const Observations& seen, Index* limbs) override {
    const Index count = terms.groups * terms.limbs_per_group();
    const Index copies = std::clamp<Index>((1 << 16) / count, 1, 64);  // to spread the atomics
    if (terms_.size() == 0) terms_.assign(terms.each);
    items_.assign(seen.items);
    rewards_.assign(seen.rewards);
    limbs_.resize(copies * count);
    limbs_.fill(0);
    Kokkos::parallel_for("quinkit::bandit::add_terms",
                         Loop(0, divide_up(items_.size(), AddTerms<T>::run) * terms_.size()),
                         AddTerms<T>{job_, terms.format, terms_.data(), terms_.size(), items_.data(), items_.size(),
                                     rewards_.data(), terms.rewards, limbs_.data(), count, copies});
    const std::vector<Index> sums = limbs_.to_vector();
    for (Index copy = 0; copy < copies; ++copy) {
      for (Index at = 0; at < count; ++at) limbs[at] += sums[copy * count + at];
    }
  }

 private:
  void select_portably(const Loop& rows) const {
    if (job_.policy != Policy::forest)
      return Kokkos::parallel_for("quinkit::bandit::select", rows, SelectRows<T>{job_});
    Kokkos::parallel_for("quinkit::bandit::select", rows, SelectRowsByForest<T>{job_, forest_});
  }

  bool select_tuned([[maybe_unused]] Range rows) {
#ifdef KOKKOS_ENABLE_CUDA
    if (is_portable_) return false;
    return job_.policy == Policy::forest ? cuda::select_by_forest(job_, forest_, rows) : tuned_.select(job_, rows);
#else
    return false;
#endif
  }

  Scoring<T> job_;
  bool is_portable_;
  DeviceArray<T> contexts_;
  DeviceArray<Word> allowed_;
  DeviceArray<Index> numbers_;
  DeviceArray<T> model_;
  ForestView forest_;
  DeviceArray<std::int32_t> firsts_;
  DeviceArray<Node> nodes_;
  DeviceArray<double> edges_;
  DeviceArray<float> leaves_;
  DeviceArray<Action> chosen_;
  DeviceArray<T> scores_;
  DeviceArray<Action> ranked_actions_;
  DeviceArray<T> ranked_scores_;
  DeviceArray<int> overflowed_;
  DeviceArray<Term> terms_;
  DeviceArray<Observations::Item> items_;
  DeviceArray<double> rewards_;
  DeviceArray<Index> limbs_;
#ifdef KOKKOS_ENABLE_CUDA
  cuda::Selector<T> tuned_;
#endif
};

}  // namespace

template <class T>
std::unique_ptr<DeviceKernels<T>> DeviceKernels<T>::make(const Rows& rows, const Scoring<T>& job, bool is_portable) {
  return std::make_unique<OnDevice<T>>(rows, job, is_portable);
}

template class DeviceKernels<float>;
template class DeviceKernels<double>;

}  // namespace quinkit::bandit
