#include "solvers/bandit/evaluation.hpp"

#include <fmt/format.h>

#include "core/column_sums.hpp"

namespace quinkit::bandit {
namespace {

Index my_rows(const Played& played) { return played.distribution.mine_in(Range{0, played.total_rows}).size(); }

bool allows(const Played& played, Index row, Index action) {
  return !played.allowed ||
         (played.allowed->data<Word>()[row * played.allowed->width() + action / 32] >> (action % 32) & 1) != 0;
}

/// Sums `term(row, column)` over the rows with feedback whose turns lie in a range.
template <class Term>
std::vector<double> sums_of(const Played& played, Range turns, Index columns, const Term& term) {
  const Range rows = played.distribution.mine_in(turns);
  const auto if_known = [&](Index at, Index column) {
    return played.feedback.knows(rows.begin + at) ? term(rows.begin + at, column) : 0.0;
  };
  const LocalShape shape{played.total_rows, rows.size(), columns};
  std::vector<double> sums;
  for (const DoubleDouble sum :
       column_sums<Host>(played.comm, shape, column_bounds(played.comm, shape, if_known), if_known))
    sums.push_back(sum.rounded());
  return sums;
}

/// Among the actions that are always allowed; if there is none, by the mean where each is.
Index single_best(const Played& played, double& mean) {
  const Range all{0, played.total_rows};
  const std::vector<double> totals = sums_of(played, all, played.actions, [&](Index row, Index action) {
    return allows(played, row, action) ? played.feedback.reward(row, static_cast<Action>(action)) : 0.0;
  });
  std::vector<double> counts = sums_of(played, all, played.allowed ? played.actions : 1, [&](Index row, Index action) {
    return allows(played, row, action) ? 1.0 : 0.0;
  });
  counts.resize(played.actions, double{counts.front()});
  const double known = sums_of(played, all, 1, [](Index, Index) { return 1.0; }).front();
  const bool has_constant = std::count(counts.begin(), counts.end(), known) > 0;
  Index best = -1;
  for (Index action = 0; action < played.actions; ++action) {
    if (counts[action] < (has_constant ? known : 1)) continue;
    const double own = totals[action] / counts[action];
    if (best >= 0 && !(played.minimize ? own < mean : own > mean)) continue;
    best = action;
    mean = own;
  }
  return best;
}

std::vector<double> best_rewards(const Played& played) {
  const KnownRewards& feedback = played.feedback;
  const double sign = played.minimize ? -1 : 1;
  std::vector<double> best(my_rows(played));
  for_each_block("quinkit::bandit::oracle", std::ssize(best), 4096, [&](Range rows, int) {
    for (Index row = rows.begin; row < rows.end; ++row) {
      if (!feedback.knows(row)) continue;
      double top = -INFINITY;
      if (feedback.kind == KnownRewards::Kind::labels) top = allows(played, row, feedback.action(row)) ? 1 : 0;
      for (Action action = 0; feedback.kind == KnownRewards::Kind::table && action < played.actions; ++action)
        top = allows(played, row, action) ? std::max(top, sign * feedback.reward(row, action)) : top;
      best[row] = sign * top;
    }
  });
  return best;
}

constexpr double two_sided_95 = 1.959964;

/// Σ values / Σ weights, with a margin from its standard error by the delta method.
template <class Value, class Weight>
Estimate ratio(const Played& played, const Value& value, const Weight& weight) {
  const Range all{0, played.total_rows};
  const std::vector<double> sums =
      sums_of(played, all, 2, [&](Index row, Index column) { return column == 0 ? value(row) : weight(row); });
  if (sums[1] == 0) return Estimate{NAN, NAN};
  const double mean = sums[0] / sums[1];
  const auto residual = [&](Index row, Index) { return value(row) - mean * weight(row); };
  const double scale =
      scale_below_one(column_bounds(played.comm, {played.total_rows, my_rows(played), 1}, residual).front());
  const auto square = [&](Index row, Index) { return (residual(row, 0) * scale) * (residual(row, 0) * scale); };
  return Estimate{mean, two_sided_95 * (std::sqrt(sums_of(played, all, 1, square).front()) / scale / sums[1])};
}

/// (Σ value)² / Σ value², for values that are not negative.
template <class Value>
double effective_count(const Played& played, const Value& value) {
  const auto each = [&](Index row, Index) { return value(row); };
  const double scale =
      scale_below_one(column_bounds(played.comm, {played.total_rows, my_rows(played), 1}, each).front());
  const std::vector<double> sums = sums_of(played, {0, played.total_rows}, 2, [&](Index row, Index column) {
    return value(row) * scale * (column == 0 ? 1 : value(row) * scale);
  });
  return sums[1] > 0 ? sums[0] * sums[0] / sums[1] : 0;
}

/// `mean_weight` would be 1 in a long enough log.
void warn_of_little_evidence(const Communicator& comm, double rows, double rewards, Estimate mean_weight) {
  constexpr const char* remedy = "so the estimates are less sure than their intervals say; log more rows";
  if (rows < 100) {
    comm.warn(fmt::format("the policy and the log agree on only {:.0f} rows in effect, {}", rows, remedy));
  } else if (rewards < 30) {
    comm.warn(fmt::format("only {:.0f} rewards that are not 0 count in effect, {}", rewards, remedy));
  }
  if (rows >= 100 && std::abs(mean_weight.value - 1) > 2 * mean_weight.margin + 0.02) {
    comm.warn(
        fmt::format("the rows' weights average {:.3g} and not 1, so the estimates are biased: the propensities are "
                    "wrong, or the policy takes actions that the log never does",
                    mean_weight.value));
  }
}

}  // namespace

double Baselines::gap_closed() const {
  // Their sums are rounded differently.
  const bool are_level = std::abs(oracle - single_best) <= 1e-13 * std::abs(oracle);
  return are_level ? NAN : (mean_reward - single_best) / (oracle - single_best);
}

Baselines compare_with_baselines(const Played& played) {
  double single_mean = 0;
  const auto single = static_cast<Action>(single_best(played, single_mean));
  const std::vector<double> best = best_rewards(played);
  enum Column { known, earned, oracle, own_regret, single_regret, column_count };
  const auto term = [&](Index row, Index column) {
    if (column == own_regret) return std::abs(best[row] - played.feedback.reward(row, played.chosen[row]));
    if (column == single_regret)
      return allows(played, row, single) ? std::abs(best[row] - played.feedback.reward(row, single)) : 0.0;
    return column == known ? 1.0 : column == earned ? played.feedback.reward(row, played.chosen[row]) : best[row];
  };

  const Index points = std::min<Index>(played.total_rows, 100);
  std::vector<double> totals(column_count);
  std::vector<Index> turns;
  std::vector<double> regret;
  std::vector<double> regret_of_single;
  for (Index point = 0; point < points; ++point) {
    const Range some = share(played.total_rows, points, point);
    const std::vector<double> sums = sums_of(played, some, column_count, term);
    for (std::size_t column = 0; column < sums.size(); ++column) totals[column] += sums[column];
    turns.push_back(some.end);
    regret.push_back(totals[own_regret]);
    regret_of_single.push_back(totals[single_regret]);
  }

  return Baselines{totals[earned] / totals[known],
                   single,
                   single_mean,
                   totals[oracle] / totals[known],
                   turns,
                   regret,
                   regret_of_single};
}

Estimates estimate_value(const Played& played) {
  const KnownRewards& log = played.feedback;
  const auto reward = [&](Index row) { return log.reward(row, log.action(row)); };
  const auto one = [](Index) { return 1.0; };
  const auto agrees = [&](Index row) { return played.chosen[row] == log.action(row) ? 1.0 : 0.0; };
  const auto chance = [&](Index row) { return played.valued[row].probability; };
  const double* const propensities = log.propensities.value().data<double>();
  const auto weight = [&](Index row) { return chance(row) / propensities[row]; };
  const auto weighted = [&](Index row) { return weight(row) * reward(row); };
  const auto corrected = [&](Index row) {
    return played.valued[row].expected + weight(row) * (reward(row) - played.valued[row].expected_logged);
  };
  const auto replayed = [&](Index row) { return chance(row) * reward(row); };
  const double rows = effective_count(played, weight);
  warn_of_little_evidence(played.comm, rows,
                          effective_count(played, [&](Index row) { return std::abs(weighted(row)); }),
                          ratio(played, weight, one));
  return Estimates{ratio(played, replayed, chance),
                   ratio(played, weighted, one),
                   ratio(played, weighted, weight),
                   ratio(played, corrected, one),
                   ratio(played, reward, one).value,
                   std::llround(ratio(played, agrees, one).value * static_cast<double>(played.total_rows)),
                   rows};
}

}  // namespace quinkit::bandit
