#pragma once

#include <vector>

#include "solvers/bandit/options.hpp"

namespace quinkit::bandit {

/// Grows a forest, and chooses with it.
struct ForestRound {
  /// It learns from the turns before this one, but not from those that are held out.
  Index end = 0;
  Range held_out;
  Range chooses;
  /// Whether those choices are the results.
  bool counts = false;
};

/// The last learns from all turns, and chooses for none. A forest that `explores` must play to learn, even for a fold.
inline std::vector<ForestRound> plan_forest_rounds(const std::vector<Index>& fold_starts, const Options& options,
                                                   Index rows_seen, bool explores) {
  const Index rows = fold_starts.back();
  std::vector<ForestRound> rounds;
  const auto play = [&](Range held_out, bool counts) {
    for (Index seen = rows_seen; const Range part : {Range{0, held_out.begin}, Range{held_out.end, rows}}) {
      for (Index turn = part.begin; turn < part.end;) {
        // A small forest is cheap to grow again, and a large one changes little.
        const Index usual = seen < 1 << 14 ? seen / 8 : std::min<Index>(explores ? seen / 3 : seen, 1 << 24);
        const Range turns{turn, std::min(part.end, turn + std::max(usual, options.batch.value_or(1)))};
        rounds.push_back({turn, held_out, turns, counts});
        seen += turns.size();
        turn = turns.end;
      }
    }
  };
  for (Index fold = 0; fold < options.folds; ++fold) {
    const Range held_out{fold_starts[fold], fold_starts[fold + 1]};
    if (explores) play(held_out, false);
    rounds.push_back({rows, held_out, held_out, true});
  }
  if (explores || options.folds == 0) play({}, options.folds == 0);
  rounds.push_back({rows});
  return rounds;
}

}  // namespace quinkit::bandit
