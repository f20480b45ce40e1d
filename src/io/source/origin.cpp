#include "io/source/origin.hpp"

#include <fmt/format.h>

#include <filesystem>

namespace quinkit {

std::string RowOrigin::place_of(Index row) const {
  const auto file = std::upper_bound(offsets.begin(), offsets.end(), row) - offsets.begin() - 1;
  if (files.size() == 1) return fmt::format("{}, row {}", files.front(), row);
  return fmt::format("{}, row {} (row {} of all shards)", files[file], row - offsets[file], row);
}

void RowOrigin::save_origin(Arrays& results, const std::string& prefix) const {
  if (keys) results[prefix + "keys"] = *keys;
  if (!sharded) return;
  std::vector<std::string> paths;
  paths.reserve(files.size());
  for (const std::string& file : files) paths.push_back(std::filesystem::path(file).lexically_normal());
  results[prefix + "source/files"] = Array::of_texts(paths);
  results[prefix + "source/offsets"] = Array::of(offsets);
}

Array as_keys(const Communicator& comm, const std::vector<std::string>& names, const std::string& heading) {
  Array keys = Array::of_row_texts(comm, std::ssize(names), [&](Index row) -> std::string_view { return names[row]; });
  keys.column_names = {heading};
  return keys;
}

}  // namespace quinkit
