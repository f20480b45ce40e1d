#pragma once

#include <filesystem>
#include <string>

namespace quinkit {

/// For people: from the working directory if it lies within that, and else whole.
inline std::string display_path(const std::string& path) {
  const std::filesystem::path whole = std::filesystem::weakly_canonical(std::filesystem::absolute(path));
  const std::string relative = whole.lexically_relative(std::filesystem::current_path());
  return relative.starts_with("..") ? whole.string() : relative;
}

}  // namespace quinkit
