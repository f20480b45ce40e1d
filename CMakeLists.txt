cmake_minimum_required(VERSION 3.22)
project(Quinkit VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(QUINKIT_ARCH native CACHE STRING "The processor to compile for, as -march names it")
set(QUINKIT_BACK_END "" CACHE STRING "A back end that Kokkos must have, such as CUDA")
option(QUINKIT_PROGRAM "Build the program too, and not only the library" ON)
option(QUINKIT_MPI "Let the library run on several ranks" ON)
option(QUINKIT_ARROW "Read and write Parquet and Arrow, if Apache Arrow is found" ON)
option(QUINKIT_MUMPS "Find determinants of sparse matrices, if MUMPS is found" ON)
option(QUINKIT_WERROR "Treat compiler warnings as errors" OFF)
option(QUINKIT_TESTS "Configure the tests, which need Catch2" OFF)
option(QUINKIT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer, and with Clang the fuzzer" OFF)

if((QUINKIT_PROGRAM AND NOT QUINKIT_MPI) OR (QUINKIT_TESTS AND NOT QUINKIT_PROGRAM))
  message(FATAL_ERROR "The program needs QUINKIT_MPI, and the tests need QUINKIT_PROGRAM.")
endif()

include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

add_subdirectory(src/core)
add_subdirectory(src/solvers)
include(cmake/InstallLibrary.cmake)
if(NOT QUINKIT_PROGRAM)
  return()
endif()

add_subdirectory(src/config)
add_subdirectory(src/io)
add_subdirectory(src/tasks)
add_subdirectory(src/run)
add_subdirectory(src/cli)
include(cmake/Install.cmake)

if(QUINKIT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

add_executable(quinkit_selection_benchmark EXCLUDE_FROM_ALL scripts/benchmarks/selection.cpp)
target_link_libraries(quinkit_selection_benchmark PRIVATE quinkit_library quinkit_options quinkit_kokkos)

# So that the linters know how to compile it.
add_executable(quinkit_example EXCLUDE_FROM_ALL examples/library/particles.cpp)
target_link_libraries(quinkit_example PRIVATE Quinkit::quinkit)
