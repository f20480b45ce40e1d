# Rejects unsupported versions of GCC and Kokkos. Include it after Dependencies.cmake.

# nvcc 13.0 does not accept GCC 16 as its host compiler, and packaged cross compilers lag behind the native ones.
if(Kokkos_ENABLE_CUDA OR CMAKE_CROSSCOMPILING)
  set(min_gcc_version 13)
else()
  set(min_gcc_version 16)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS min_gcc_version)
  message(FATAL_ERROR "${CMAKE_CXX_COMPILER} is GCC ${CMAKE_CXX_COMPILER_VERSION}; expected ${min_gcc_version} or later. "
                      "Set CXX, and configure a new build directory.")
endif()

if(Kokkos_VERSION VERSION_LESS 5 AND Kokkos_DEVICES MATCHES "CUDA|HIP|SYCL")
  message(FATAL_ERROR "${Kokkos_DIR} has Kokkos ${Kokkos_VERSION}; a GPU build requires 5.0 or later. Set Kokkos_ROOT.")
endif()
