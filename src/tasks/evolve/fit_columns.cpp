#include "tasks/evolve/fit_columns.hpp"

#include <fmt/format.h>

#include <set>

#include "core/text.hpp"
#include "core/unicode.hpp"

namespace quinkit::evolve {
namespace {

std::string numbered(Index column) { return fmt::format("c{}", column); }

/// The column that a name such as "c2" stands for.
std::optional<Index> number_in(const std::string& name) {
  const bool is_numbered = name.size() > 1 && name.size() < 10 && name[0] == 'c' &&
                           name.find_first_not_of("0123456789", 1) == std::string::npos;
  return is_numbered ? std::optional(std::stoll(name.substr(1))) : std::nullopt;
}

/// The columns under the spellings that an expression uses for them.
std::vector<std::string> spelled_as(const std::vector<std::string>& used, const std::vector<std::string>& columns) {
  std::vector<std::string> spelled = columns;
  for (const std::string& name : used) {
    const std::vector<Index> found = name == "pi" ? std::vector<Index>() : columns_named(columns, name);
    if (found.size() == 1) spelled[found.front()] = name;
  }
  return spelled;
}

}  // namespace

Program compile_key(const Settings& settings, const char* key, const std::string& text,
                    const std::vector<std::string>& variables) {
  try {
    return compile(text, variables);
  } catch (const ExpressionFault& fault) {
    const std::size_t first = fault.position - std::min<std::size_t>(fault.position, 40);
    std::string shown = text.substr(first, 70);
    std::ranges::replace_if(shown, [](unsigned char letter) { return letter < ' '; }, ' ');
    const auto characters = [&](std::size_t from) {
      return std::count_if(&text[from], &text[fault.position], [](char byte) { return (byte & 0xc0) != 0x80; });
    };
    const bool may_be_column =
        settings.has("fit") && fault.problem.starts_with("the name") && !fault.problem.contains("did you");
    settings.refuse_key(
        key,
        fmt::format("at character {}, {}{}\n  {}\n  {}^", characters(0) + 1, fault.problem,
                    may_be_column
                        ? "; if those are not the columns of 'data', pass over the lines above its header with 'skip'"
                        : "",
                    shown, std::string(characters(first), ' ')));
  }
}

FitColumns::FitColumns(Settings objective, std::vector<std::string> parameters)
    : objective_(std::move(objective)),
      parameters_(std::move(parameters)),
      model_names_(other_names(objective_.text("fit"), parameters_)),
      target_names_(other_names(objective_.text("target"), {})) {}

/// A row's length depends on all its columns, and generated ones are not read.
bool FitColumns::narrows() const {
  const Settings data = objective_.map("data");
  return !data.is("scale", "unit") && !data.has("generate");
}

DenseRequest FitColumns::request() const {
  DenseRequest request{.precision = element_of<double>, .names = model_names_, .drops_rows = true};
  if (target_names_ == std::vector{objective_.text("target")}) request.names.push_back(target_names_.front());
  std::erase_if(request.names, [](const std::string& name) { return name == "pi" || name.contains('='); });
  if (narrows()) request.narrowing = [this](const Columns& columns) { return used_among(columns); };
  return request;
}

std::vector<Index> FitColumns::used_among(const Columns& columns) const {
  std::vector<std::string> names = columns.names;
  for (Index at = std::ssize(names); at < columns.count; ++at) names.push_back(numbered(at));
  std::set<Index> used;
  if (objective_.map("data").has("categorical")) {  // its columns' names are not known yet
    for (Index at = 0; at < columns.count; ++at) used.insert(at);
    return {used.begin(), used.end()};
  }
  compile_model(names);
  compile_target(names);
  const std::vector<Index> whole_target = columns_named(names, objective_.text("target"));
  used.insert(whole_target.begin(), whole_target.end());
  for (const std::vector<std::string>* some : {&model_names_, &target_names_}) {
    if (some == &target_names_ && !whole_target.empty()) continue;
    for (const std::string& name : *some)
      std::ranges::copy(columns_named(names, name), std::inserter(used, used.end()));
  }
  if (used.empty() && columns.count > 0) used.insert(0);
  return {used.begin(), used.end()};
}

std::vector<std::string> FitColumns::names_of(const Columns& read) const {
  if (!read.names.empty()) return read.names;
  std::set<Index> numbers;
  for (const std::vector<std::string>* some : {&model_names_, &target_names_}) {
    for (const std::string& name : *some) {
      if (const std::optional<Index> number = number_in(lowercase(name)); number && narrows()) numbers.insert(*number);
    }
  }
  const bool is_narrowed = std::ssize(numbers) == read.count;
  std::vector<std::string> names;
  names.reserve(read.count);
  auto number = numbers.begin();
  for (Index at = 0; at < read.count; ++at) names.push_back(numbered(is_narrowed ? *number++ : at));
  return names;
}

Program FitColumns::compile_model(const std::vector<std::string>& columns) const {
  const auto refuse_name = [&](const std::string& name) {
    objective_.refuse_key(
        "data", fmt::format("{} names two things among its columns and 'bounds'; rename or drop one", in_quotes(name)));
  };
  const NamePlaces parameters(parameters_);
  for (const std::string& column : columns) {
    if (parameters.find(column)) refuse_name(column);
  }
  for (const std::vector<std::string>* some : {&model_names_, &target_names_}) {
    for (const std::string& name : *some) {
      if (columns_named(columns, name).size() > 1) refuse_name(name);
    }
  }
  std::vector<std::string> variables = parameters_;
  std::ranges::copy(spelled_as(model_names_, columns), std::back_inserter(variables));
  return compile_key(objective_, "fit", objective_.text("fit"), variables);
}

Program FitColumns::compile_target(const std::vector<std::string>& columns) const {
  const std::string& target = objective_.text("target");
  const std::vector<Index> whole = columns_named(columns, target);
  if (whole.size() != 1) return compile_key(objective_, "target", target, spelled_as(target_names_, columns));
  Program column;
  column.variables = static_cast<int>(columns.size());
  column.result = Program::most_temporaries + static_cast<int>(whole.front());
  return column;
}

}  // namespace quinkit::evolve
