#pragma once

// Each adds one solver's functions to the module. They are private: python/quinkit checks what it passes them.

#include "arrays.hpp"

namespace quinkit::python {

void bind_bandit(nb::module_& module);
void bind_determinant(nb::module_& module);
void bind_evolve(nb::module_& module);
void bind_kmeans(nb::module_& module);
void bind_neighbors(nb::module_& module);
/// What it takes to use the program's results.
void bind_stored(nb::module_& module);

/// One of a dict of options.
template <class T>
T option(const nb::dict& options, const char* name) {
  return nb::cast<T>(options[name]);
}

template <class Enum>
Enum choice(const nb::dict& options, const char* name) {
  return static_cast<Enum>(option<int>(options, name));
}

/// Copies a list of str.
std::vector<std::string> to_documents(const nb::list& texts);

}  // namespace quinkit::python
