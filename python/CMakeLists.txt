# The extension module. A wheel has one for each instruction set, and any other build has the one for QUINKIT_ARCH.

set(module _native)
if(QUINKIT_ARCH STREQUAL "x86-64-v3")
  set(module _avx2)
elseif(QUINKIT_ARCH STREQUAL "x86-64-v4")
  set(module _avx512)
endif()

nanobind_add_module(quinkit_python STABLE_ABI NB_SUPPRESS_WARNINGS
  bindings/bandit.cpp bindings/call.cpp bindings/determinant.cpp bindings/evolve.cpp bindings/kmeans.cpp
  bindings/module.cpp bindings/neighbors.cpp bindings/stored.cpp)
set_target_properties(quinkit_python PROPERTIES OUTPUT_NAME ${module} INSTALL_RPATH_USE_LINK_PATH ON)
quinkit_set_unity_groups(quinkit_python)
target_compile_definitions(quinkit_python PRIVATE QUINKIT_MODULE=${module} QUINKIT_VERSION="${PROJECT_VERSION}")
target_link_libraries(quinkit_python PRIVATE quinkit_library quinkit_options xxHash)
# Another package in the process may have a Kokkos of its own.
target_link_options(quinkit_python PRIVATE -Wl,--exclude-libs,ALL)
# The process may already have loaded a libstdc++ that is older than the compiler's.
target_link_options(quinkit_python PRIVATE -static-libstdc++)

if(NOT module STREQUAL "_native")
  # Without quinkit_options, whose -march it is there to check.
  nanobind_add_module(quinkit_processor STABLE_ABI NB_SUPPRESS_WARNINGS bindings/processor.cpp)
  set_target_properties(quinkit_processor PROPERTIES OUTPUT_NAME _processor)
  target_link_options(quinkit_processor PRIVATE -Wl,--exclude-libs,ALL -static-libstdc++)
  add_dependencies(quinkit_python quinkit_processor)
  install(TARGETS quinkit_processor LIBRARY DESTINATION quinkit COMPONENT python EXCLUDE_FROM_ALL)
endif()

install(TARGETS quinkit_python LIBRARY DESTINATION quinkit COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY quinkit DESTINATION . COMPONENT python EXCLUDE_FROM_ALL PATTERN __pycache__ EXCLUDE)
