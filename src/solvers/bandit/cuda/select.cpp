#include "solvers/bandit/cuda/select.hpp"

#include "solvers/bandit/cuda/wide.hpp"

namespace quinkit::bandit::cuda {
namespace {

template <class T>
int narrow_bytes(const Scoring<T>& job) {
  const int actions = std::min<int>(job.actions, narrow_actions<T>(job.features));
  return static_cast<int>(actions * narrow_pitch(job.features) * sizeof(T));
}

template <class T>
bool is_narrow(const Scoring<T>& job) {
  return job.features <= most_narrow && job.policy == Policy::linucb && job.factor_count == job.actions &&
         job.allowed == nullptr;
}

template <class T, int features = most_narrow>
void launch_narrow(const Scoring<T>& job, const Pack<T>* arranged, Range rows) {
  if constexpr (features > 1) {
    if (job.features < features) return launch_narrow<T, features - 1>(job, arranged, rows);
  }
  const Grid grid{divide_up(rows.size(), narrow_threads * narrow_rows<T>(features)), narrow_threads, narrow_bytes(job)};
  launch(select_narrow<T, features>, grid, job, arranged, rows);
}

}  // namespace

template <class T>
void Selector<T>::arrange(const Scoring<T>& job) {
  if (is_narrow(job)) {
    arranged_.resize(Index{job.actions} * narrow_pitch(job.features));
    return launch(arrange_narrow<T>, Grid{divide_up(arranged_.size(), 256)}, job, arranged_.data());
  }
  const auto padded = static_cast<int>(round_up(job.features, panel));
  arranged_.resize(Index{job.actions} * padded + job.factor_count * panels_size(padded) +
                   panel * panel);  // a stream reads ahead
  launch(arrange_wide<T>, Grid{divide_up(arranged_.size(), 256)}, job, padded, arranged_.data());
}

template <class T>
bool Selector<T>::select(const Scoring<T>& job, Range rows) const {
  if (job.top > 0) return false;
  const auto* const arranged = reinterpret_cast<const Pack<T>*>(arranged_.data());
  if (is_narrow(job)) {
    launch_narrow(job, arranged, rows);
    return true;
  }
  const auto padded = static_cast<int>(round_up(job.features, panel));
  const int bytes = padded * warp_size * static_cast<int>(sizeof(Pack<T>));
  if (bytes + (12 << 10) > get_max_shared_bytes()) return false;
  launch(select_wide<T>, Grid{divide_up(rows.size(), tile_rows<T>), wide_warps * warp_size, bytes}, job, arranged,
         padded, rows);
  return true;
}

template class Selector<float>;
template class Selector<double>;

}  // namespace quinkit::bandit::cuda
