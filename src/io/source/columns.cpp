#include "io/source/columns.hpp"

#include <fnmatch.h>

#include <map>
#include <regex>
#include <set>

#include "core/error.hpp"
#include "core/text.hpp"
#include "core/unicode.hpp"

namespace quinkit {
namespace {

class NameIndex {
 public:
  explicit NameIndex(const std::vector<std::string>& names) {
    for (Index column = 0; column < std::ssize(names); ++column) {
      exact_[names[column]].push_back(column);
      folded_[folded_name(names[column])].push_back(column);
    }
  }

  std::vector<Index> find(const std::string& name) const {
    if (const auto found = exact_.find(name); found != exact_.end()) return found->second;
    const auto found = folded_.find(folded_name(name));
    return found != folded_.end() ? found->second : std::vector<Index>();
  }

 private:
  std::map<std::string, std::vector<Index>> exact_;
  std::map<std::string, std::vector<Index>> folded_;
};

class Chooser {
 public:
  Chooser(const Settings& source, const std::string& file, const Columns& columns)
      : source_(source), file_(file), columns_(columns), index_(columns.names) {}

  std::vector<Index> listed(const char* key) const {
    std::vector<Index> positions;
    std::set<Index> seen;
    for (const ColumnName& name : source_.columns(key)) {
      if (const std::vector<Index> several = matches_of(name); !several.empty()) {
        std::ranges::copy_if(several, std::back_inserter(positions),
                             [&](Index each) { return seen.insert(each).second; });
        continue;
      }
      positions.push_back(position_of(key, name));
      if (!seen.insert(positions.back()).second) source_.refuse_key(key, in_quotes(name.text) + " is listed twice");
    }
    return positions;
  }

  /// The column that is what the required key was, if the file has one to spare.
  std::optional<Index> key_like(const RequiredColumns& required, const std::set<Index>& dropped) const {
    const ColumnName& key = required.key.value();
    const bool by_name = !required.columns.names.empty() && !columns_.names.empty();
    if (const std::vector<Index> found = index_.find(key.text); !key.text.empty() && found.size() == 1)
      return found.front();
    if (!key.position || *key.position < -columns_.count || *key.position >= columns_.count) return std::nullopt;
    const Index position = (*key.position + columns_.count) % columns_.count;
    const Index others = columns_.count - std::ssize(dropped) - (dropped.contains(position) ? 0 : 1);
    const bool is_spare =
        by_name ? key.text.empty() && columns_named(required.columns.names, columns_.names[position]).empty()
                : !source_.has("columns") && others == required.columns.count;
    return is_spare ? std::optional(position) : std::nullopt;
  }

  /// Rearranges `positions` to give the required columns.
  void match(std::vector<Index>& positions, const RequiredColumns& required) const {
    const Columns& wanted = required.columns;
    if (!wanted.names.empty() && !columns_.names.empty() && wanted.names != names_at(positions)) {
      std::vector<Index> by_name;
      for (const std::string& name : wanted.names) {
        if (const std::vector<Index> found = index_.find(name); found.size() == 1) {
          by_name.push_back(found.front());
        } else if (!source_.has("columns")) {  // listing them is the way to use columns that were renamed
          refuse("{}: has no single column {}, which {} has; {}", file_, in_quotes(name), required.owner,
                 suggest(name, columns_.names));
        }
      }
      if (by_name.size() == wanted.names.size()) positions = by_name;
    }
    if (std::ssize(positions) != wanted.count) {
      refuse("{}: has {}, but {} has {}; choose with 'columns' or 'drop'", file_,
             counted(std::ssize(positions), "column"), required.owner, wanted.count);
    }
  }

  std::vector<std::string> names_at(const std::vector<Index>& positions) const {
    std::vector<std::string> names;
    for (const Index position : positions) {
      if (!columns_.names.empty()) names.push_back(columns_.names[position]);
    }
    return names;
  }

 private:
  /// For a name that is no column's: the parts of a list or a record of that name, or what it matches as a pattern.
  std::vector<Index> matches_of(const ColumnName& name) const {
    if (name.position || !index_.find(name.text).empty()) return {};
    std::vector<Index> found;
    for (const bool folds : {false, true}) {
      const std::string wanted = folds ? folded_name(name.text) : name.text;
      for (Index column = 0; column < std::ssize(columns_.names); ++column) {
        const std::string own = folds ? folded_name(columns_.names[column]) : columns_.names[column];
        const bool is_part = columns_.has_parts && (own.starts_with(wanted + "[") || own.starts_with(wanted + "."));
        const std::string list = columns_.has_parts ? own.substr(0, own.rfind('[')) : own;
        const auto fits = [&](const std::string& text) { return fnmatch(wanted.c_str(), text.c_str(), 0) == 0; };
        if (is_part || (may_be_pattern(wanted) && (fits(own) || fits(list)))) found.push_back(column);
      }
      if (!found.empty()) break;
    }
    return found;
  }

  Index position_of(const char* key, const ColumnName& name) const {
    if (name.position && *name.position >= -columns_.count && *name.position < columns_.count) {
      return (*name.position + columns_.count) % columns_.count;
    }
    const std::vector<Index> found = index_.find(name.text);
    if (found.size() == 1) return found.front();
    std::string remedy = suggest(name.text, columns_.names);
    if (columns_.names.empty()) remedy = "it has no header, so give positions from 0";
    if (name.position) remedy = fmt::format("it has {}, counted from 0", counted(columns_.count, "column"));
    if (found.size() > 1) remedy = "give a position from 0";
    source_.refuse_key(key, fmt::format("{} has {} column {}; {}", file_, found.empty() ? "no" : "more than one",
                                        in_quotes(name.text), remedy));
  }

  const Settings& source_;
  const std::string& file_;
  const Columns& columns_;
  NameIndex index_;
};

/// How many first columns have no name, or the one that pandas or R's readr gives such a column. A header that has
/// no other names is no such index.
Index count_indices(const std::vector<std::string>& names) {
  static const std::regex made_up(R"((unnamed: 0(\.\d+)?|\.\.\.\d+)?)", std::regex::icase);
  const auto is_made_up = [](const std::string& name) { return name.size() < 20 && std::regex_match(name, made_up); };
  if (names.size() < 2) return 0;
  const auto named =
      std::find_if(names.begin() + 1, names.end(), [&](const auto& name) { return name.empty() || !is_made_up(name); });
  if (named == names.end() || named->starts_with("Unnamed: ")) return names.front().empty() ? 1 : 0;
  return is_made_up(names.front()) ? named - names.begin() : 0;
}

std::set<Index> as_set(const std::vector<Index>& positions) { return {positions.begin(), positions.end()}; }

}  // namespace

std::string Columns::describe(Index column) const {
  return names.empty() || names[column].empty() ? std::to_string(column) : in_quotes(names[column]);
}

std::vector<Index> columns_named(const std::vector<std::string>& names, const std::string& name) {
  return NameIndex(names).find(name);
}

Selection select_columns(const Settings& source, const std::string& file, const Columns& columns,
                         const std::optional<RequiredColumns>& required, const Narrowing& narrowing) {
  const Chooser chooser(source, file, columns);
  const bool all = source.is("categorical", "all") && !source.node().find("categorical")->quoted;
  const bool is_automatic = source.is("categorical", "auto") && columns_named(columns.names, "auto").empty();
  const std::set<Index> categorical = all || is_automatic ? std::set<Index>() : as_set(chooser.listed("categorical"));
  std::set<Index> dropped = as_set(chooser.listed("drop"));
  Selection selection{.is_automatic = is_automatic};
  if (source.has("key")) {
    const std::vector<Index> keys = chooser.listed("key");
    if (keys.size() > 1) source.refuse_key("key", fmt::format("names {} columns of {}; choose one", keys.size(), file));
    selection.key = keys.front();
  } else if (required && required->key) {
    selection.key = chooser.key_like(*required, dropped);
  }
  if (source.has("columns")) {
    selection.positions = chooser.listed("columns");
  } else {
    if (selection.key) dropped.insert(*selection.key);
    for (const Index position : columns.index) {
      if (!categorical.contains(position)) dropped.insert(position);
    }
    for (Index position = count_indices(columns.names) - 1; position >= 0; --position) {
      if (!categorical.contains(position) && dropped.insert(position).second) ++selection.dropped_indices;
    }
    for (Index position = 0; position < columns.count; ++position) {
      if (!dropped.contains(position)) selection.positions.push_back(position);
    }
  }
  if (narrowing) {
    std::vector<Index> needed = narrowing({std::ssize(selection.positions), chooser.names_at(selection.positions)});
    for (Index& position : needed) position = selection.positions[position];
    selection.positions = needed;
  }
  if (required) chooser.match(selection.positions, *required);
  if (selection.positions.empty() && columns.count > 0) refuse("{}: no column is left to compute with", file);
  if (!selection.positions.empty() && std::ranges::min(selection.positions) < selection.dropped_indices)
    selection.dropped_indices = 0;  // a model needs it
  for (const Index position : selection.positions)
    selection.categorical.push_back(all || categorical.contains(position));
  selection.chosen = {std::ssize(selection.positions), chooser.names_at(selection.positions)};
  return selection;
}

}  // namespace quinkit
