#include "io/source/code_dependencies.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <set>
#include <sstream>

#include "core/text.hpp"

namespace quinkit {
namespace {

namespace fs = std::filesystem;

bool is_existing_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

/// The entries of an environment variable such as PATH; relative ones start from `directory`.
std::vector<fs::path> read_search_path(const char* variable, const fs::path& directory) {
  const char* const value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe)
  std::vector<fs::path> entries;
  for (const std::string& entry : split(value != nullptr ? value : "", ':')) {
    if (!entry.empty()) entries.push_back(directory / entry);
  }
  return entries;
}

/// The dotted names that an import statement may load as modules; none for another statement.
std::vector<std::string> parse_import(std::string statement) {
  std::ranges::replace_if(statement, [](char letter) { return std::string_view(",()\\").contains(letter); }, ' ');
  std::istringstream words(statement);
  std::string word;
  std::string package;
  if (words >> word && word == "from") words >> package >> word;
  if (word != "import") return {};
  std::vector<std::string> names;
  if (!package.empty()) names.push_back(package);
  if (!package.empty() && !package.ends_with('.')) package += '.';
  for (std::string alias; words >> word;) {
    if (word == "as") {
      words >> alias;
    } else {
      names.push_back(package + word);
    }
  }
  return names;
}

std::vector<std::string> read_imported_names(const fs::path& file) {
  std::vector<std::string> names;
  std::ifstream lines(file);
  std::string statement;
  for (std::string line; std::getline(lines, line);) {
    statement.append(" ").append(trim(std::string_view(line).substr(0, line.find('#'))));
    const bool is_import = statement.starts_with(" from ") || statement.starts_with(" import ");
    if (is_import && (statement.ends_with('\\') || (statement.contains('(') && !statement.contains(')')))) continue;
    std::ranges::replace(statement, ':', ';');  // as in "try: import x"
    for (const std::string& part : split(std::exchange(statement, ""), ';'))
      std::ranges::move(parse_import(part), std::back_inserter(names));
  }
  return names;
}

/// The files that importing `name` from the file `importer` loads: the module and its parent packages.
std::vector<fs::path> resolve_module(const std::string& name, const fs::path& importer, std::vector<fs::path> roots) {
  const std::size_t dot_count = std::min(name.find_first_not_of('.'), name.size());
  if (dot_count > 0) roots = {importer};
  for (std::size_t level = 0; level < dot_count; ++level) roots.front() = roots.front().parent_path();
  std::vector<fs::path> files;
  for (fs::path path : roots) {
    for (const std::string& part : split(name.substr(dot_count), '.')) {
      path /= part;
      for (const fs::path& file : {path / "__init__.py", fs::path(path.string() + ".py")}) {
        if (is_existing_file(file)) files.push_back(file.lexically_normal());
      }
    }
    if (!files.empty()) break;
  }
  return files;
}

/// Empty if there is none, or if it belongs to the operating system, whose updates must not discard work.
fs::path find_user_executable(const std::string& name, const fs::path& directory) {
  for (const fs::path& entry : name.contains('/') ? std::vector{directory} : read_search_path("PATH", directory)) {
    if (!is_existing_file(entry / name)) continue;
    const std::string target = fs::canonical(entry / name);
    return target.starts_with("/usr/bin/") || target.starts_with("/bin/") ? "" : entry / name;
  }
  return "";
}

}  // namespace

std::vector<std::string> find_python_imports(const fs::path& script) {
  std::vector<fs::path> roots = read_search_path("PYTHONPATH", script.parent_path());
  roots.insert(roots.begin(), script.parent_path());
  std::set<std::string> visited{script.lexically_normal()};
  for (std::vector<fs::path> pending{script}; !pending.empty();) {
    const fs::path importer = pending.back();
    pending.pop_back();
    for (const std::string& name : read_imported_names(importer)) {
      for (const fs::path& file : resolve_module(name, importer, roots)) {
        if (visited.insert(file).second) pending.push_back(file);
      }
    }
  }
  visited.erase(script.lexically_normal());
  return {visited.begin(), visited.end()};
}

std::vector<std::string> find_command_code(const std::vector<std::string>& arguments, const fs::path& directory) {
  // Another file among the arguments may be one that the command writes.
  static const std::set<std::string> script_extensions{".awk", ".bash", ".jar", ".jl", ".js", ".lua",
                                                       ".m",   ".pl",   ".py",  ".r",  ".rb", ".sh"};
  std::vector<std::string> files;
  for (const std::string& argument : arguments) {
    const bool is_executable = &argument == &arguments.front();
    const fs::path path = is_executable ? find_user_executable(argument, directory) : directory / argument;
    const std::string extension = lowercase(path.extension().string());
    if (!is_existing_file(path) || !(is_executable || script_extensions.contains(extension))) continue;
    files.push_back(path);
    if (extension == ".py") std::ranges::move(find_python_imports(path), std::back_inserter(files));
  }
  return files;
}

}  // namespace quinkit
