// Runs on any x86-64 processor, and asks it what else it can run. Under an emulator or Valgrind, /proc/cpuinfo would
// describe the host's.

#include <nanobind/nanobind.h>

namespace {

void bind(nanobind::module_& module) {
  module.attr("level") = __builtin_cpu_supports("x86-64-v4") ? 4 : __builtin_cpu_supports("x86-64-v3") ? 3 : 0;
}

}  // namespace

NB_MODULE(_processor, module) { bind(module); }
