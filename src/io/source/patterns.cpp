#include "io/source/patterns.hpp"

#include <fnmatch.h>
#include <glob.h>

#include <filesystem>

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/source/file_formats.hpp"

namespace quinkit {
namespace {

namespace fs = std::filesystem;

constexpr const char* wildcards = "*?[";

/// The part of a path that the user wrote, after the folder that it is relative to.
std::size_t written_from(const Node& path) {
  return path.text.starts_with(path.origin.folder.string()) ? path.origin.folder.string().size() : 0;
}

bool is_pattern(const Node& path) {
  std::error_code unreadable;
  return path.text.find_first_of(wildcards, written_from(path)) != std::string::npos &&
         !fs::exists(path.text, unreadable);
}

std::string escaped(std::string_view path) {
  std::string pattern;
  for (const char letter : path) pattern.append(letter == '/' ? "" : "\\").push_back(letter);
  return pattern;
}

/// Empty if the path names just one file.
std::string pattern_of(const Node& path, bool takes_folders) {
  if (is_pattern(path)) {
    const std::string pattern = escaped(path.text.substr(0, written_from(path))) + path.text.substr(written_from(path));
    return pattern.ends_with("/**") ? pattern + "/*" : pattern;
  }
  std::error_code absent;
  return takes_folders && fs::is_directory(path.text, absent) ? escaped((fs::path(path.text) / "").string()) + "**/*"
                                                              : "";
}

/// The part of a directory or a pattern before its first wildcard, ending in a slash.
std::string get_search_root(const Node& path) {
  if (!is_pattern(path)) return fs::path(path.text) / "";
  return path.text.substr(0, path.text.rfind('/', path.text.find_first_of(wildcards, written_from(path))) + 1);
}

/// Hadoop's convention. A partition key may start with an underscore.
bool is_hidden_in_dataset(const std::string& relative_path) {
  return std::ranges::any_of(split(relative_path, '/'),
                             [](const std::string& name) { return name.starts_with('_') && !name.contains('='); });
}

std::vector<std::string> matches_of(const std::string& pattern) {
  const std::size_t stars = pattern.find("/**/");
  if (stars == std::string::npos) {
    glob_t found{};
    glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found);
    std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
    return paths;
  }
  std::vector<std::string> paths;
  for (std::vector<std::string> folders = matches_of(pattern.substr(0, stars + 1)); !folders.empty();) {
    const fs::path folder = fs::path(folders.back()) / "";
    folders.pop_back();
    std::ranges::move(matches_of(escaped(folder.string()) + pattern.substr(stars + 4)), std::back_inserter(paths));
    std::error_code error;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
      if (!entry.is_symlink() && entry.is_directory() && !entry.path().filename().string().starts_with('.'))
        folders.push_back(entry.path());
    }
    if (error && error != std::errc::not_a_directory)
      refuse("{}: cannot be listed: {}", folder.string(), error.message());
  }
  return paths;
}

std::vector<Node> items_of(const Settings& settings, std::string_view key) {
  const Node& written = *settings.node().find(key);
  return written.is(Node::Form::list) ? written.children : std::vector{written};
}

bool parts_match(std::span<const std::string> pattern, std::span<const std::string> path) {
  if (pattern.empty() || path.empty()) return pattern.empty() && path.empty();
  if (pattern.front() == "**")
    return parts_match(pattern.subspan(1), path) ||
           (!path.front().starts_with('.') && parts_match(pattern, path.subspan(1)));
  return fnmatch(pattern.front().c_str(), path.front().c_str(), FNM_PERIOD) == 0 &&
         parts_match(pattern.subspan(1), path.subspan(1));
}

std::vector<std::string> expand_path(const Node& path, DirectoryExpansion expansion) {
  const std::string pattern = pattern_of(path, expansion != DirectoryExpansion::none);
  if (pattern.empty()) return {path.text};
  std::vector<std::string> files = matches_of(pattern);
  if (expansion == DirectoryExpansion::all_files)
    std::erase_if(files, [](const std::string& file) { return fs::is_directory(file); });
  if (expansion != DirectoryExpansion::parquet_dataset) return files;
  const bool is_directory = !is_pattern(path);
  std::erase_if(files, [is_directory, root_size = get_search_root(path).size()](const std::string& file) {
    if (format_of_name(file) != "parquet") return is_directory;
    return is_hidden_in_dataset(file.substr(root_size)) || (is_directory && fs::is_directory(file));
  });
  return files.empty() && is_directory ? std::vector{path.text} : files;
}

}  // namespace

std::vector<std::string> list_paths(const Communicator& comm, const Settings& settings, std::string_view key,
                                    DirectoryExpansion expansion) {
  std::vector<std::string> paths;
  comm.on_root([&] {
    for (const Node& path : items_of(settings, key)) {
      std::vector<std::string> found = expand_path(path, expansion);
      if (found.empty()) refuse("{}: no file matches the pattern {}", path.origin.place, path.text);
      std::sort(found.begin(), found.end(), natural_less);
      std::unique_copy(found.begin(), found.end(), std::back_inserter(paths));
    }
  });
  paths = comm.gather_all(paths);
  if (paths.empty()) settings.refuse_key(key, "lists no files");
  return paths;
}

std::vector<std::string> list_search_roots(const Settings& settings, std::string_view key) {
  std::vector<std::string> roots;
  for (const Node& path : items_of(settings, key)) {
    if (!pattern_of(path, true).empty()) roots.push_back(get_search_root(path));
  }
  return roots;
}

std::function<bool(const std::string&)> make_path_matcher(const Settings& settings, std::string_view key) {
  std::vector<std::vector<std::string>> patterns;
  for (const Node& path : items_of(settings, key)) {
    if (pattern_of(path, true).empty()) continue;
    const std::string root = get_search_root(path);
    const std::string rest = is_pattern(path) ? path.text.substr(root.size()) : "**";
    patterns.push_back(
        split(escaped((fs::weakly_canonical(root) / "").string()) + rest + (rest.ends_with("**") ? "/*" : ""), '/'));
  }
  return [patterns](const std::string& file) {
    const std::vector<std::string> parts = split(fs::weakly_canonical(file).string(), '/');
    return std::ranges::any_of(patterns, [&](const auto& pattern) { return parts_match(pattern, parts); });
  };
}

}  // namespace quinkit
