#include "tasks/bandit/rewards.hpp"

#include <numeric>

#include "core/error.hpp"
#include "core/mix.hpp"
#include "core/text.hpp"
#include "core/threads.hpp"
#include "core/unicode.hpp"
#include "io/source/join.hpp"
#include "io/source/labels.hpp"

namespace quinkit::bandit {
namespace {

Dense read_numbers(const SourceContext& context, const Settings& source) {
  if (source.is("precision", "float32")) source.refuse_key("precision", "is always float64 here; remove this key");
  return read_dense(context, source, {.precision = element_of<double>});
}

/// `problem` is given a value, and says what is wrong with it or nothing.
template <class Problem>
void check_values(const Communicator& comm, const Dense& dense, const Problem& problem) {
  const Array& array = dense.values;
  comm.together([&] {
    with_real(array.element(), [&](auto zero) {
      const auto values = array.values<decltype(zero)>();
      const auto bad =
          std::find_if(values.begin(), values.end(), [&](double value) { return problem(value) != nullptr; });
      if (bad == values.end()) return;
      const Index at = bad - values.begin();
      refuse("{}, column {}: {} {}; mend it", dense.place_of(array.rows().begin + at / array.width()),
             Columns{array.width(), array.column_names}.describe(at % array.width()), *bad, problem(*bad));
    });
  });
}

Dense read_rewards(const SourceContext& context, const Settings& source) {
  Dense rewards = read_numbers(context, source);
  check_values(context.comm, rewards, [](double value) {
    return std::abs(value) > largest_reward ? "is beyond the 1e18 that a reward may reach" : nullptr;
  });
  return rewards;
}

/// Each of `names` as a position among the actions, which they become if there are none yet.
std::vector<Action> positions_of(const std::vector<std::string>& names, std::vector<std::string>& actions,
                                 const std::string& file) {
  if (actions.empty()) actions = names;
  const NamePlaces known(actions);
  for (Index at = 0; at < std::ssize(actions); ++at) {
    const std::string& name = actions[at];
    if (known.find(name) != at) refuse("{}: names the action {} twice; rename one", file, in_quotes(name));
  }
  std::vector<Action> positions;
  positions.reserve(names.size());
  for (const std::string& name : names) {
    if (!known.find(name))
      refuse("{}: has the action {}, which the model lacks; {}", file, in_quotes(name), suggest(name, actions));
    positions.push_back(static_cast<Action>(*known.find(name)));
  }
  return positions;
}

Array as_actions(const Labels& labels, std::vector<std::string>& actions) {
  const std::vector<Action> positions = positions_of(labels.names, actions, labels.files.front());
  for (Action& code : labels.codes.values<Action>()) code = positions[code];
  return labels.codes;
}

/// For each action, its column: by name if the columns have names and the actions are more than numbers.
std::vector<Index> columns_for(const Dense& table, const std::vector<std::string>& actions) {
  const std::vector<std::string>& names = table.values.column_names;
  const NamePlaces positions(names);
  const auto has_column = [&](const std::string& action) { return positions.find(action).has_value(); };
  const bool is_named =
      !names.empty() && (actions != numbered_names(std::ssize(actions)) ||
                         (names.size() == actions.size() && std::ranges::all_of(actions, has_column)));
  if (!is_named && table.values.width() != std::ssize(actions)) {
    refuse("{}: has {}, but there are {}; give one for each", table.files.front(),
           counted(table.values.width(), "column"), counted(std::ssize(actions), "action"));
  }
  std::vector<Index> columns(actions.size());
  std::ranges::iota(columns, 0);
  for (std::size_t action = 0; is_named && action < actions.size(); ++action) {
    if (!has_column(actions[action]))
      refuse("{}: has no column for the action {}; {}", table.files.front(), in_quotes(actions[action]),
             suggest(actions[action], names));
    columns[action] = *positions.find(actions[action]);
  }
  return columns;
}

Array in_order_of(const Dense& table, std::vector<std::string>& actions) {
  const Array& values = table.values;
  if (!values.column_names.empty() && (actions.empty() || actions != numbered_names(std::ssize(actions))))
    positions_of(values.column_names, actions, table.files.front());
  if (actions.empty()) actions = numbered_names(values.width());
  const std::vector<Index> columns = columns_for(table, actions);
  if (std::ranges::is_sorted(columns)) return values;
  std::vector<double> row(columns.size());
  for (double* first = values.data<double>(); first < values.data<double>() + values.values<double>().size();
       first += row.size()) {
    for (std::size_t action = 0; action < row.size(); ++action) row[action] = first[columns[action]];
    std::ranges::copy(row, first);
  }
  return values;
}

Dense read_table(const SourceContext& context, const Settings& source, const RowOrigin& contexts) {
  if (!source.has("action")) return read_rewards(context, source);
  if (!contexts.keys) source.refuse_key("", "is in long form, so the contexts need a 'key' too");
  return pivot(context.comm, read_labels(context, source.with_alias("columns", "action")),
               read_rewards(context, source.with_alias("columns", "value")));
}

/// A target may have actions that were never logged, and its columns then name them all.
Dense read_target(const SourceContext& context, const Settings& source, const Labels& taken,
                  std::vector<std::string>& actions) {
  const Dense target = read_numbers(context, source);
  check_values(context.comm, target,
               [](double value) { return value >= 0 && value <= 1 ? nullptr : "is no probability"; });
  const Array& values = target.values;
  context.comm.together([&] {
    for (Index row = 0; row < values.rows().size(); ++row) {
      const double* const own = values.data<double>() + row * values.width();
      if (const double sum = std::accumulate(own, own + values.width(), 0.0); std::abs(sum - 1) > probability_slack)
        refuse("{}: its probabilities add up to {:.4g} and not 1; mend it", target.place_of(values.rows().begin + row),
               sum);
    }
  });
  if (actions.empty() && values.width() > std::ssize(taken.names))
    actions = values.column_names.empty() ? numbered_names(values.width()) : values.column_names;
  return target;
}

KnownRewards read_log(const SourceContext& context, const Settings& logged, const RowOrigin& contexts,
                      std::vector<std::string>& actions) {
  const Communicator& comm = context.comm;
  const Labels taken = read_labels(context, logged.map("actions"));
  const Dense rewards = read_rewards(context, logged.map("rewards"));
  const Dense chances = read_numbers(context, logged.map("propensities"));
  for (const auto& [key, dense] : {std::pair("rewards", &rewards), std::pair("propensities", &chances)}) {
    if (dense->values.width() != 1)
      logged.refuse_key(key, fmt::format("has {} columns; choose one with 'columns'", dense->values.width()));
  }
  check_values(comm, chances, [](double value) {
    return value >= least_propensity && value <= 1 ? nullptr : "is no propensity, which is above 0 and at most 1";
  });
  std::optional<Dense> target;
  if (logged.has("target")) target = read_target(context, logged.map("target"), taken, actions);
  KnownRewards log{KnownRewards::Kind::logged, join_rows(comm, contexts, taken, as_actions(taken, actions)).rows,
                   join_rows(comm, contexts, rewards, rewards.values).rows,
                   join_rows(comm, contexts, chances, chances.values).rows};
  if (target) log.target = join_rows(comm, contexts, *target, in_order_of(*target, actions)).rows;
  return log;
}

}  // namespace

std::vector<std::string> numbered_names(Index count) {
  std::vector<std::string> names(count);
  for (Index at = 0; at < count; ++at) names[at] = std::to_string(at);
  return names;
}

std::optional<KnownRewards> read_feedback(const SourceContext& context, const Settings& stage,
                                          const RowOrigin& contexts, std::vector<std::string>& action_names,
                                          Arrays& results) {
  const auto join = [&](const RowOrigin& origin, const Array& values) {
    const Joined joined = join_rows(context.comm, contexts, origin, values, true);
    if (contexts.keys && origin.keys) {
      results["unmatched/contexts"] = Array::scalar(joined.main_alone);
      results["unmatched/feedback"] = Array::scalar(joined.other_alone);
    }
    return joined.rows;
  };
  if (stage.has("logged")) return read_log(context, stage.map("logged"), contexts, action_names);
  if (stage.has("labels")) {
    const Labels labels = read_labels(context, stage.map("labels"));
    return KnownRewards{KnownRewards::Kind::labels, join(labels, as_actions(labels, action_names))};
  }
  if (!stage.has("rewards")) return std::nullopt;
  const Dense table = read_table(context, stage.map("rewards"), contexts);
  return KnownRewards{KnownRewards::Kind::table, {}, join(table, in_order_of(table, action_names))};
}

Array read_allowed(const SourceContext& context, const Settings& source, const RowOrigin& contexts,
                   const std::vector<std::string>& action_names) {
  const Dense table = read_dense(context, source, {.precision = element_of<float>});
  check_values(context.comm, table,
               [](double value) { return value == 0 || value == 1 ? nullptr : "is neither 0 nor 1"; });
  const std::vector<Index> columns = columns_for(table, action_names);
  const Array& flags = table.values;
  const Index words = divide_up(std::ssize(columns), 32);
  const Array bits = Array::distributed(element_of<Action>, {flags.total_rows(), words}, flags.rows());
  context.comm.together([&] {
    for_each_block("quinkit::bandit::pack_allowed", flags.rows().size(), 4096, [&](Range rows, int) {
      for (Index row = rows.begin; row < rows.end; ++row) {
        const std::span<Word> own(bits.data<Word>() + row * words, words);
        std::ranges::fill(own, 0);
        with_real(flags.element(), [&](auto zero) {
          const auto* const values = flags.data<decltype(zero)>() + row * flags.width();
          for (std::size_t action = 0; action < columns.size(); ++action)
            own[action / 32] |= Word{values[columns[action]] != 0} << action % 32;
        });
        if (std::ranges::count(own, 0) == words)
          refuse("{}: allows no action; allow at least one", table.place_of(flags.rows().begin + row));
      }
    });
  });
  return join_rows(context.comm, contexts, table, bits).rows;
}

}  // namespace quinkit::bandit
