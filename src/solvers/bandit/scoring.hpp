#pragma once

// The one definition of an action's score and of the choice among actions. Every kernel gives exactly these bits.

#include <bit>
#include <cmath>

#include "core/draws.hpp"
#include "solvers/bandit/options.hpp"

namespace quinkit::bandit {

/// Where row i of a lower triangle starts, when its rows are packed one after the other.
QUINKIT_PORTABLE constexpr Index triangle(Index i) { return i * (i + 1) / 2; }

/// About what ranking adds to the work for each action, in multiply-adds.
inline Index ranking_work(Index top) {
  return 64 * static_cast<Index>(std::bit_width(static_cast<std::uint64_t>(top)));
}

/// Of a row's draws, the highest wins a tie.
QUINKIT_PORTABLE Word tie_rank(Draws draws, Action action) { return draws.word(~Word(action)); }
QUINKIT_PORTABLE float noise_of(Draws draws, Action action) { return normal_from(draws.word(action)); }

/// One rank's rows and a model, all in the memory of whoever computes.
template <class T>
struct Scoring {
  const T* contexts;
  int columns;
  /// One more than the columns if the last is the intercept's 1.
  int features;
  /// A bit for each action, in `mask_words` for each row; or null.
  const Word* allowed;
  int mask_words;
  /// Each row's number in the input; if null, they count on from `first_row`.
  const Index* numbers;
  Index first_row;

  int actions;
  /// [actions, features], negated for costs, so that the highest score is always the best.
  const T* weights;
  /// Packed lower triangles M, with MᵀM = A⁻¹: none, one for all actions, or one for each.
  const T* factors;
  int factor_count;
  T alpha;
  Policy policy;
  bool minimize;
  CounterRandom random;

  int top;
  Action* chosen;
  T* scores;
  /// [rows, top]
  Action* ranked_actions;
  T* ranked_scores;
  /// Is set if a best score is not finite.
  int* overflowed;

  QUINKIT_PORTABLE T feature(Index row, int column) const {
    return column < columns ? contexts[row * columns + column] : T{1};
  }
  QUINKIT_PORTABLE bool allows(Index row, Action action) const {
    return allowed == nullptr || (allowed[row * mask_words + action / 32] >> (action % 32) & 1) != 0;
  }
  QUINKIT_PORTABLE Draws draws(Index row) const {
    const RandomWords words = random.words(numbers != nullptr ? numbers[row] : first_row + row, 0, 0);
    return Draws{words.v[0], words.v[1]};
  }

  QUINKIT_PORTABLE T mean(Index row, Action action) const {
    T sum = 0;
    for (int j = 0; j < features; ++j) sum = std::fma(weights[Index{action} * features + j], feature(row, j), sum);
    return sum;
  }
  /// sqrt(xᵀA⁻¹x), as a sum of squares, which cannot cancel.
  QUINKIT_PORTABLE T width(Index row, int factor) const {
    const T* entry = factors + factor * triangle(features);
    T squares = 0;
    for (int i = 0; i < features; ++i) {
      T sum = 0;
      for (int j = 0; j <= i; ++j) sum = std::fma(*entry++, feature(row, j), sum);
      squares = std::fma(sum, sum, squares);
    }
    return std::sqrt(squares);
  }
  /// Drawing the score from its normal distribution is the same as drawing weights for each row.
  QUINKIT_PORTABLE T score(T its_mean, T its_width, Draws row_draws, Action action) const {
    if (policy == Policy::uniform) return 0;
    return std::fma(policy == Policy::thompson ? alpha * noise_of(row_draws, action) : alpha, its_width, its_mean);
  }

  QUINKIT_PORTABLE T reported(T value) const { return minimize ? 0 - value : value; }
  QUINKIT_PORTABLE void store(Index row, Action action, T value) const {
    chosen[row] = action;
    scores[row] = reported(value);
    if (!(std::abs(value) < INFINITY)) *overflowed = 1;
  }
};

template <class T>
struct Best {
  T score = -INFINITY;
  Action action = -1;

  QUINKIT_PORTABLE bool loses_to(T other_score, Action other, Draws draws) const {
    if (action < 0 || other_score > score) return true;
    return other_score == score && tie_rank(draws, other) > tie_rank(draws, action);
  }
  QUINKIT_PORTABLE void consider(T other_score, Action other, Draws draws) {
    if (loses_to(other_score, other, draws)) *this = Best{other_score, other};
  }
};

/// The best actions so far, in the row's own results. Until it is sorted, it is a heap with the worst on top.
template <class T>
struct Ranking {
  Action* actions;
  T* scores;
  Draws draws;
  int size = 0;

  QUINKIT_PORTABLE void consider(Best<T> entry, int places) {
    if (size == places) {
      if (is_worse(at(0), entry)) sink(entry, size);
      return;
    }
    int place = size++;
    for (; place > 0 && is_worse(entry, at((place - 1) / 2)); place = (place - 1) / 2) put(place, at((place - 1) / 2));
    put(place, entry);
  }

  /// The best first.
  QUINKIT_PORTABLE void sort() const {
    for (int last = size - 1; last > 0; --last) {
      const Best<T> entry = at(last);
      put(last, at(0));
      sink(entry, last);
    }
  }

  QUINKIT_PORTABLE Best<T> at(int place) const { return Best<T>{scores[place], actions[place]}; }

  QUINKIT_PORTABLE void put(int place, Best<T> entry) const {
    actions[place] = entry.action;
    scores[place] = entry.score;
  }

  /// Where even the draws tie, the lower action wins.
  QUINKIT_PORTABLE bool is_worse(Best<T> a, Best<T> b) const {
    return a.action < b.action ? a.loses_to(b.score, b.action, draws) : !b.loses_to(a.score, a.action, draws);
  }

  /// Replaces the top of the heap of the first `count`.
  QUINKIT_PORTABLE void sink(Best<T> entry, int count) const {
    int place = 0;
    for (int child = 1; child < count; place = child, child = 2 * child + 1) {
      if (child + 1 < count && is_worse(at(child + 1), at(child))) ++child;
      if (!is_worse(at(child), entry)) break;
      put(place, at(child));
    }
    put(place, entry);
  }
};

/// Stores a row's choice and its ranking, given `score_of(action)`. A ranking is padded with -1 and NaN.
template <class T, class ScoreOf>
QUINKIT_PORTABLE void choose(const Scoring<T>& job, Index row, Draws draws, const ScoreOf& score_of) {
  Action* const actions = job.ranked_actions + row * job.top;
  T* const scores = job.ranked_scores + row * job.top;
  Best<T> best;
  Ranking<T> ranking{actions, scores, draws};
  for (Action action = 0; action < job.actions; ++action) {
    if (!job.allows(row, action)) continue;
    const T score = score_of(action);
    best.consider(score, action, draws);
    if (job.top > 0) ranking.consider(Best<T>{score, action}, job.top);
  }
  ranking.sort();
  const int ranked = ranking.size;
  for (int place = 0; place < job.top; ++place) {
    if (place >= ranked) actions[place] = -1;
    scores[place] = place < ranked ? job.reported(scores[place]) : T{NAN};
  }
  job.store(row, best.action, best.score);
}

/// The whole of one row's selection, in scalars.
template <class T>
QUINKIT_PORTABLE void select_row(const Scoring<T>& job, Index row) {
  const Draws draws = job.draws(row);
  const T shared = job.factor_count == 1 ? job.width(row, 0) : 0;
  choose(job, row, draws, [&](Action action) {
    return job.score(job.mean(row, action), job.factor_count > 1 ? job.width(row, action) : shared, draws, action);
  });
}

}  // namespace quinkit::bandit
