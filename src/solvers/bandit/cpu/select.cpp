// A tile of rows lies across the lanes of a few vectors. Its scores for all actions stay in the cache until the best
// is taken, and each coefficient of the model is loaded once for the whole tile.

#include <vector>

#include "core/threads.hpp"
#include "solvers/bandit/cpu/kernels.hpp"
#include "solvers/bandit/cpu/narrow.hpp"

namespace quinkit::bandit::cpu {
namespace {

/// With four rows of a factor at a time, this many vectors fill half the registers with sums.
constexpr int full_tile = vector_bytes == 64 ? 4 : 2;

template <class T, int vectors>
class Tile {
 public:
  static constexpr int size = vectors * lanes<T>;

  Tile(const Scoring<T>& job, T* memory) : job_(job), x_(memory), scores_(memory + Index{job.features} * size) {}

  void select(Range rows) {
    load(rows);
    score_all(rows);
    if (job_.allowed != nullptr) mask(rows);
    take_best(rows);
  }

 private:
  using Vectors = Vec<T>[vectors];
  static constexpr Tag<T> tag{};

  void load(Range rows) const {
    const Index columns = job_.columns;
    const T* const first = job_.contexts + rows.begin * columns;
    if (rows.size() < size) std::fill_n(x_, columns * size, T{0});
    for (Index column = 0; column < columns; ++column) {
      for (Index row = 0; row < rows.size(); ++row) x_[column * size + row] = first[row * columns + column];
    }
    if (job_.features > columns) std::fill_n(x_ + columns * size, size, T{1});
  }

  HWY_INLINE void add_product(Vectors& sums, T coefficient, Index column) const {
    const auto factor = hn::Set(tag, coefficient);
    for (int v = 0; v < vectors; ++v)
      sums[v] = fused_multiply_add(tag, factor, hn::Load(tag, x_ + column * size + v * lanes<T>), sums[v]);
  }

  /// Adds the squares of `count` rows of Mx, from row `first` on.
  template <int count>
  HWY_INLINE void add_squares(const T* factor, Index first, Vectors& squares) const {
    Vectors sums[count];
    const T* rows[count];
    for (int i = 0; i < count; ++i) {
      rows[i] = factor + triangle(first + i);
      for (auto& sum : sums[i]) sum = hn::Zero(tag);
    }
    for (Index j = 0; j < first; ++j) {
      __builtin_prefetch(rows[0] + 1024 + count * j);  // a large model streams from memory
      for (int i = 0; i < count; ++i) add_product(sums[i], rows[i][j], j);
    }
#pragma GCC unroll 4
    for (int i = 0; i < count; ++i) {
#pragma GCC unroll 4
      for (int j = 0; j <= i; ++j) add_product(sums[i], rows[i][first + j], first + j);
      for (int v = 0; v < vectors; ++v) squares[v] = fused_multiply_add(tag, sums[i][v], sums[i][v], squares[v]);
    }
  }

  HWY_INLINE void find_widths(const T* factor, Vectors& widths) const {
    for (auto& width : widths) width = hn::Zero(tag);
    const Index odd = job_.features % 4;
    if (odd == 1) add_squares<1>(factor, 0, widths);
    if (odd == 2) add_squares<2>(factor, 0, widths);
    if (odd == 3) add_squares<3>(factor, 0, widths);
    for (Index first = odd; first < job_.features; first += 4) add_squares<4>(factor, first, widths);
    for (auto& width : widths) width = hn::Sqrt(width);
  }

  void score_all(Range rows) const {
    const Index features = job_.features;
    if (job_.policy == Policy::uniform) return std::fill(scores_, scores_ + Index{job_.actions} * size, T{0});
    const bool samples = job_.policy == Policy::thompson;
    Word firsts[size];
    Word seconds[size];
    for (Index row = 0; samples && row < size; ++row) {
      const Draws draws = row < rows.size() ? job_.draws(rows.begin + row) : Draws{};
      firsts[row] = draws.first;
      seconds[row] = draws.second;
    }
    HWY_ALIGN T alphas[size];
    std::fill_n(alphas, size, job_.alpha);
    Vectors widths;
    for (auto& width : widths) width = hn::Zero(tag);
    for (Action action = 0; action < job_.actions; ++action) {
      if (samples) draw_alphas(firsts, seconds, action, alphas);
      if (action < job_.factor_count) find_widths(job_.factors + action * triangle(features), widths);
      Vectors means;
      for (auto& mean : means) mean = hn::Zero(tag);
      for (Index j = 0; j < features; ++j) add_product(means, job_.weights[action * features + j], j);
      for (int v = 0; v < vectors; ++v) {
        const auto score = fused_multiply_add(tag, hn::Load(tag, alphas + v * lanes<T>), widths[v], means[v]);
        hn::Store(score, tag, scores_ + Index{action} * size + v * lanes<T>);
      }
    }
  }

  void draw_alphas(const Word* firsts, const Word* seconds, Action action, T* __restrict alphas) const {
    const T alpha = job_.alpha;
    for (int row = 0; row < size; ++row) alphas[row] = alpha * noise_of(Draws{firsts[row], seconds[row]}, action);
  }

  void mask(Range rows) const {
    Word words[size] = {};
    for (Action action = 0; action < job_.actions; ++action) {
      for (Index row = 0; action % 32 == 0 && row < rows.size(); ++row)
        words[row] = job_.allowed[(rows.begin + row) * job_.mask_words + action / 32];
      T* const scores = scores_ + Index{action} * size;
      for (int row = 0; row < size; ++row)
        scores[row] = (words[row] >> (action % 32) & 1) != 0 ? scores[row] : -INFINITY;
    }
  }

  void take_best(Range rows) const {
    Leaders<T> leaders[vectors];
    auto number = hn::Zero(tag);
    for (Action action = 0; action < job_.actions; ++action, number = number + hn::Set(tag, 1)) {
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v)
        leaders[v].consider(hn::Load(tag, scores_ + Index{action} * size + v * lanes<T>), number);
    }
    std::uint64_t doubts = 0;
#pragma GCC unroll 4
    for (int v = 0; v < vectors; ++v) {
      const Range some = overlap(rows, {rows.begin + v * lanes<T>, rows.begin + (v + 1) * lanes<T>});
      if (some.size() > 0) doubts |= std::uint64_t{leaders[v].store(job_, some)} << v * lanes<T>;
    }
    for (Index row = 0; (job_.top > 0 || doubts != 0) && row < rows.size(); ++row) {
      if (job_.top == 0 && (doubts >> row & 1) == 0) continue;
      choose(job_, rows.begin + row, job_.draws(rows.begin + row),
             [&](Action action) { return scores_[Index{action} * size + row]; });
    }
  }

  const Scoring<T> job_;
  T* x_;
  T* scores_;
};

template <class T>
void select_some(const Scoring<T>& job, Range rows, Index readable_rows) {
  constexpr Index size = Tile<T, full_tile>::size;
  T* const memory = thread_scratch<T>((job.features + job.actions) * size);
  const auto narrow = narrow_kernel(job);
  for (Index first = rows.begin; first < rows.end; first += size) {
    const Range some{first, std::min(first + size, rows.end)};
    const bool can_overrun = (readable_rows - some.end) * job.columns >= lanes<T>;
    if (narrow != nullptr && some.size() == size && can_overrun && narrow(job, some)) continue;
    if (some.size() <= lanes<T>) return Tile<T, 1>(job, memory).select(some);
    Tile<T, full_tile>(job, memory).select(some);
  }
}

}  // namespace

template <class T>
void select(const Scoring<T>& job, Range rows) {
  const Index work =
      job.actions * (job.features + 8 + ranking_work(job.top)) + job.factor_count * triangle(job.features);
  const Index least = round_up(divide_up(1 << 18, work), Tile<T, full_tile>::size);
  if (rows.size() <= least) return select_some(job, rows, rows.end);
  const Index most = std::clamp<Index>((Index{1} << 28) / (least * work), 1, 64);  // a stop request waits for a block
  const Index block = least * std::clamp<Index>(rows.size() / least / (Index{16} * thread_count()), 1, most);
  for_each_block("quinkit::bandit::select", rows.size(), block, [&](Range some, int) {
    select_some(job, {rows.begin + some.begin, rows.begin + some.end}, rows.end);
  });
}

template void select(const Scoring<float>&, Range);
template void select(const Scoring<double>&, Range);

}  // namespace quinkit::bandit::cpu
