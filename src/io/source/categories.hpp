#pragma once

// Columns that hold names, in a table of any format.

#include <map>
#include <set>

#include "io/source/columns.hpp"
#include "io/source/source.hpp"

namespace quinkit {

/// Of a key or a category.
inline constexpr std::size_t longest_name = 1024;

/// Refuses a key or a category that is too long, or is not UTF-8.
void check_name(std::string_view name, const std::function<std::string()>& place);

/// Collects the chosen columns' categories on the host's threads.
class CategorySurvey {
 public:
  CategorySurvey();

  void add(Index column, const std::string& name, int thread, const std::function<std::string()>& place);
  /// For each chosen column, sorted; none for one of numbers. Collective.
  std::vector<std::vector<std::string>> settle(const Communicator& comm, const Source& source,
                                               const Selection& selection);

 private:
  std::vector<std::map<Index, std::set<std::string>>> seen_;
};

/// For this rank's cells whose category a model lacks. Collective.
void warn_of_unknown_categories(const Communicator& comm, const Source& source, Index cells);

/// Names the columns at these positions, and gives the lines of YAML that deal with them.
std::string remedy_for_text(const Settings& source, const Columns& columns, const std::vector<Index>& positions);

}  // namespace quinkit
