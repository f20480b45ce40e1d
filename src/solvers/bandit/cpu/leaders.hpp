#pragma once

#include "core/simd.hpp"
#include "solvers/bandit/scoring.hpp"

namespace quinkit::bandit::cpu {

/// The two best scores so far of the rows in a vector's lanes.
template <class T>
class Leaders {
 public:
  /// Actions are counted in floating point, so that they share lanes with the scores.
  HWY_INLINE void consider(Vec<T> score, Vec<T> action) {
    winner_ = hn::IfThenElse(hn::Gt(score, best_), action, winner_);
    runner_up_ = hn::Max(runner_up_, hn::Min(best_, score));
    best_ = hn::Max(best_, score);
  }

  /// Stores the choices of the first lanes, and returns a bit for each that is in doubt: tied, or not finite.
  HWY_INLINE unsigned store(const Scoring<T>& job, Range rows) const {
    HWY_ALIGN T best[lanes<T>];
    HWY_ALIGN T winner[lanes<T>];
    hn::Store(job.minimize ? hn::Zero(tag) - best_ : best_, tag, best);
    hn::Store(winner_, tag, winner);
    Action* __restrict const chosen = job.chosen + rows.begin;
    T* __restrict const scores = job.scores + rows.begin;
    const auto store_first = [&](Index count) {
      for (Index row = 0; row < count; ++row) chosen[row] = static_cast<Action>(winner[row]);
      for (Index row = 0; row < count; ++row) scores[row] = best[row];
    };
    if (rows.size() == lanes<T>) {
      store_first(lanes<T>);
    } else {
      store_first(rows.size());
    }
    const auto is_sure = hn::And(hn::Gt(best_, runner_up_), hn::Lt(best_, hn::Set(tag, INFINITY)));
    std::uint8_t bits[8] = {};
    hn::StoreMaskBits(tag, hn::AndNot(is_sure, hn::FirstN(tag, rows.size())), bits);
    return bits[0] | unsigned{bits[1]} << 8;
  }

 private:
  static constexpr Tag<T> tag{};

  Vec<T> best_ = hn::Set(tag, -INFINITY);
  Vec<T> runner_up_ = hn::Set(tag, -INFINITY);
  Vec<T> winner_ = hn::Zero(tag);
};

}  // namespace quinkit::bandit::cpu
