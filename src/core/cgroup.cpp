#include "core/cgroup.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>
#include <vector>

namespace quinkit {
namespace {

using std::filesystem::path;

/// The folders of this process's groups and of those above them. Version 1 has a tree for each list of controllers,
/// which is mounted under that list's name; version 2 has one tree, and an empty list.
std::vector<path> group_folders(const path& root) {
  std::vector<path> folders;
  std::ifstream groups(root / "proc/self/cgroup");
  std::string number;
  std::string controllers;
  for (std::string group; std::getline(std::getline(std::getline(groups, number, ':'), controllers, ':'), group);) {
    folders.push_back(root / "sys/fs/cgroup" / controllers);
    for (const path& name : path(group).relative_path()) folders.push_back(folders.back() / name);
  }
  return folders;
}

}  // namespace

double named_value(const path& values, std::string_view name, double fallback) {
  std::ifstream file(values);
  for (std::string word; file >> word;) {
    if (double value = 0; word == name && file >> value) return value;
  }
  return fallback;
}

GroupLimits read_group_limits(const path& root) {
  GroupLimits limits{INFINITY, INFINITY};
  for (const path& group : group_folders(root)) {
    const auto limit_memory = [&](const char* file, const char* used) {
      if (double limit = 0; std::ifstream(group / file) >> limit)
        limits.free_bytes = std::min(limits.free_bytes, limit - named_value(group / "memory.stat", used, 0));
    };
    limit_memory("memory.max", "anon");
    limit_memory("memory.limit_in_bytes", "total_rss");
    double quota = 0;
    double period = 0;
    const bool is_read =
        std::ifstream(group / "cpu.max") >> quota >> period ||
        (std::ifstream(group / "cpu.cfs_quota_us") >> quota && std::ifstream(group / "cpu.cfs_period_us") >> period);
    if (is_read && quota > 0) limits.cores = std::min(limits.cores, quota / period);
  }
  return limits;
}

}  // namespace quinkit
