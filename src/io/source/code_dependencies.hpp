#pragma once

// The user's own code behind an objective, which is an input of its stage.

#include <filesystem>
#include <string>
#include <vector>

namespace quinkit {

/// The modules that the Python file `script` imports, directly or through others, sorted. They are searched in its
/// directory and in PYTHONPATH, so installed packages are not included. The files are scanned and not executed.
std::vector<std::string> find_python_imports(const std::filesystem::path& script);

/// The executable of a command that runs in `directory`, unless it is the operating system's; the arguments that are
/// scripts, by their extension; and the imports of its Python scripts.
std::vector<std::string> find_command_code(const std::vector<std::string>& arguments,
                                           const std::filesystem::path& directory);

}  // namespace quinkit
