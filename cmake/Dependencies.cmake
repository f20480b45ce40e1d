# Finds every library, then names all that are missing in one message.

set(missing "")

macro(quinkit_find package)
  find_package(${package} ${ARGN} QUIET)
  if(NOT ${package}_FOUND)
    list(APPEND missing "${package} (set ${package}_ROOT)")
  endif()
endmacro()

# For libraries that distributions ship without a CMake package.
macro(quinkit_find_header target header)
  find_path(${target}_INCLUDE_DIR ${header})
  add_library(${target} INTERFACE IMPORTED)
  if(${target}_INCLUDE_DIR)
    target_include_directories(${target} INTERFACE ${${target}_INCLUDE_DIR})
  else()
    list(APPEND missing "${target} (set ${target}_INCLUDE_DIR to the folder with ${header})")
  endif()
endmacro()

set(MPI_CXX_SKIP_MPICXX ON)
set(HDF5_PREFER_PARALLEL ON)
quinkit_find(Kokkos)
quinkit_find(KokkosKernels)
quinkit_find(MPI COMPONENTS CXX)
quinkit_find(HDF5 COMPONENTS C)
quinkit_find(yaml-cpp)
quinkit_find(CLI11)
quinkit_find(fmt)
quinkit_find(ZLIB)
quinkit_find_header(FastFloat fast_float/fast_float.h)
quinkit_find_header(Highway hwy/highway.h)
quinkit_find_header(Random123 Random123/philox.h)
quinkit_find_header(xxHash xxhash.h)
if(QUINKIT_TESTS)
  quinkit_find(Catch2)
endif()
if(HDF5_FOUND AND NOT HDF5_IS_PARALLEL)
  list(APPEND missing "an HDF5 built with MPI (the one found is serial; set HDF5_ROOT)")
endif()

if(missing)
  list(JOIN missing "\n  " missing)
  message(FATAL_ERROR "Quinkit needs these, and CMAKE_PREFIX_PATH does not lead to them:\n  ${missing}\n"
                      "docs/building.md says where to get them.")
endif()

# yaml-cpp 0.7 has no namespace.
if(NOT TARGET yaml-cpp::yaml-cpp)
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()
