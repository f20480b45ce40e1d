# How every part of Quinkit is compiled.

configure_file(include/quinkit/build.hpp.in include/quinkit/build.hpp)
set(public_headers ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include)
if(QUINKIT_MPI)
  set(public_needs MPI::MPI_CXX)
endif()

add_library(quinkit_options INTERFACE)
target_include_directories(quinkit_options INTERFACE ${PROJECT_SOURCE_DIR}/src ${public_headers})
target_link_libraries(quinkit_options INTERFACE fmt::fmt Random123 ${public_needs})
# Contraction is off so that arithmetic rounds where the source says, on every back end.
target_compile_options(quinkit_options INTERFACE
  -march=${QUINKIT_ARCH} -ffp-contract=off -fno-math-errno -fno-trapping-math -fopenmp-simd
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_compile_options(quinkit_options INTERFACE -mprefer-vector-width=512)
else()
  # Highway would mark its NEON functions as needing the crypto extension, and none could be inlined without it.
  # Version 1.0 has no switch for that, but leaves the mark off where it cannot ask for the processor's features.
  target_compile_definitions(quinkit_options INTERFACE HWY_DISABLE_ATTR TOOLCHAIN_MISS_SYS_AUXV_H)
endif()
if(CMAKE_UNITY_BUILD)
  # GCC treats the sources of a unity build as headers, in which an anonymous namespace would violate the ODR.
  target_compile_options(quinkit_options INTERFACE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endif()
if(QUINKIT_WERROR)
  target_compile_options(quinkit_options INTERFACE -Werror)
endif()
if(QUINKIT_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_options(quinkit_options INTERFACE ${sanitizers} -O1 -g1 -D_GLIBCXX_ASSERTIONS)
  target_link_options(quinkit_options INTERFACE ${sanitizers})
endif()

# For code that includes Kokkos. In a GPU build only that code goes through the GPU compiler.
add_library(quinkit_kokkos INTERFACE)
target_link_libraries(quinkit_kokkos INTERFACE Kokkos::kokkos)
if(Kokkos_VERSION VERSION_LESS 5)
  # Kokkos 3.4 omits this include, and has templates that would be ill-formed if they were instantiated.
  target_compile_options(quinkit_kokkos INTERFACE "SHELL:-include cstdint" $<$<CXX_COMPILER_ID:GNU>:-Wno-template-body>)
endif()
set(kokkos_cxx_standard ${CMAKE_CXX_STANDARD})
if(Kokkos_ENABLE_CUDA AND Kokkos_CXX_COMPILER_ID STREQUAL "NVIDIA")
  # The newest standard that nvcc 13.0 accepts.
  set(kokkos_cxx_standard 20)
  target_compile_options(quinkit_kokkos INTERFACE --fmad=false --expt-relaxed-constexpr)
  # fmt 9 turns constexpr off for nvcc, and then fails its own compile-time checks.
  target_compile_definitions(quinkit_kokkos INTERFACE FMT_USE_CONSTEXPR=1)
  # Kokkos hands a command to nvcc only if it begins with the compiler, which it would not behind ccache.
  if(NOT CMAKE_CXX_COMPILER MATCHES "nvcc_wrapper$")
    set(CMAKE_CXX_COMPILER_LAUNCHER "")
  endif()
  # Hopper's own instructions need sm_90a, and Kokkos's compiler wrapper takes only one -arch. A target asks for it by
  # setting its property CUDA_ARCH_SUFFIX.
  get_target_property(options Kokkos::kokkoscore INTERFACE_COMPILE_OPTIONS)
  string(REGEX REPLACE "-arch=sm_90([^a])" "-arch=sm_90$<TARGET_PROPERTY:CUDA_ARCH_SUFFIX>\\1" options "${options}")
  set_target_properties(Kokkos::kokkoscore PROPERTIES INTERFACE_COMPILE_OPTIONS "${options}")
endif()

# The library is one archive of core and the solvers. Its users get none of the options above.
add_library(quinkit_library STATIC)
add_library(Quinkit::quinkit ALIAS quinkit_library)
set_target_properties(quinkit_library PROPERTIES OUTPUT_NAME quinkit EXPORT_NAME quinkit)
target_compile_features(quinkit_library PUBLIC cxx_std_20)
target_include_directories(quinkit_library PUBLIC "$<BUILD_INTERFACE:${public_headers}>" $<INSTALL_INTERFACE:include>)
target_link_libraries(quinkit_library
  PUBLIC ${public_needs}
  PRIVATE Kokkos::kokkos Kokkos::kokkoskernels fmt::fmt hwy::hwy_contrib ${utf8proc_LIBRARY} ${CMAKE_DL_LIBS})
if(Kokkos_ENABLE_CUDA)
  target_link_libraries(quinkit_library PRIVATE CUDA::cuda_driver CUDA::cusolver)
endif()
if(TARGET MUMPS)
  target_link_libraries(quinkit_library PRIVATE ${MUMPS_REAL_LIBRARY} ${MUMPS_COMPLEX_LIBRARY})
endif()

# quinkit_library_part(NAME SOURCES file... [NEEDS library...]) makes quinkit_NAME, and adds it to the archive.
function(quinkit_library_part name)
  cmake_parse_arguments(PARSE_ARGV 1 part "" "" "SOURCES;NEEDS")
  add_library(quinkit_${name} OBJECT ${part_SOURCES})
  target_link_libraries(quinkit_${name} PRIVATE quinkit_options ${part_NEEDS})
  # So that the archive can go into a shared library, as into Python's module, and its calls are still inlined.
  set_target_properties(quinkit_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(quinkit_${name} PRIVATE -fno-semantic-interposition)
  quinkit_set_unity_groups(quinkit_${name})
  if(quinkit_kokkos IN_LIST part_NEEDS)
    set_target_properties(quinkit_${name} PROPERTIES CXX_STANDARD ${kokkos_cxx_standard})
  endif()
  target_sources(quinkit_library PRIVATE $<TARGET_OBJECTS:quinkit_${name}>)
endfunction()

# quinkit_layer(NAME SOURCES file... [PUBLIC library...] [PRIVATE library...]) makes quinkit_NAME, for the program.
function(quinkit_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(quinkit_${name} STATIC ${layer_SOURCES})
  target_link_libraries(quinkit_${name} PUBLIC quinkit_options ${layer_PUBLIC} PRIVATE ${layer_PRIVATE})
  quinkit_set_unity_groups(quinkit_${name})
endfunction()
