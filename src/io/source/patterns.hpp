#pragma once

// From the paths and patterns of a config to files.

#include "config/settings.hpp"
#include "core/communicator.hpp"

namespace quinkit {

/// What a path that is a directory stands for.
enum class DirectoryExpansion {
  none,
  /// All files below it. Directories that a pattern matches are skipped.
  all_files,
  /// Its Parquet files, if it has any. For patterns too, Parquet files are skipped if their name or that of a directory
  /// below the search root starts with an underscore, as those of Spark's unfinished output do.
  parquet_dataset,
};

/// The files that a path, a pattern or a list of them names. Collective.
std::vector<std::string> list_paths(const Communicator& comm, const Settings& settings, std::string_view key,
                                    DirectoryExpansion expansion = DirectoryExpansion::none);

/// For each directory or pattern among them, the directory that its search starts from, ending in a slash.
std::vector<std::string> list_search_roots(const Settings& settings, std::string_view key);

/// A predicate for whether they would also name a file, once it exists.
std::function<bool(const std::string&)> make_path_matcher(const Settings& settings, std::string_view key);

}  // namespace quinkit
