#include "bindings.hpp"

namespace quinkit::python {
namespace {

/// None without MPI.
std::optional<std::string> mpi_library() {
#if QUINKIT_MPI
  char version[MPI_MAX_LIBRARY_VERSION_STRING] = {};
  int length = 0;
  MPI_Get_library_version(version, &length);
  return version;
#else
  return std::nullopt;
#endif
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Interrupted&) {
    PyErr_SetString(PyExc_KeyboardInterrupt, "another rank was interrupted");
  }
}

void bind(nb::module_& module) {
  module.attr("version") = QUINKIT_VERSION;
  module.def("mpi_library", mpi_library);
  const nb::exception<InputError> input_error(module, "InputError", PyExc_ValueError);
  nb::register_exception_translator(translate);
  bind_call(module);
  bind_bandit(module);
  bind_determinant(module);
  bind_evolve(module);
  bind_kmeans(module);
  bind_neighbors(module);
  bind_stored(module);
}

}  // namespace
}  // namespace quinkit::python

NB_MODULE(QUINKIT_MODULE, module) { quinkit::python::bind(module); }
