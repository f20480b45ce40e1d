add_executable(quinkit_tests
  main.cpp
  core/cgroup_test.cpp core/column_statistics_test.cpp core/communicator_test.cpp core/random_test.cpp
  core/row_batch_test.cpp core/text_test.cpp
  config/settings_test.cpp
  determinant/batch_test.cpp determinant/blas_test.cpp
  evolve/domination_test.cpp evolve/interpreter_test.cpp evolve/operators_test.cpp
  io/run_file_test.cpp io/sparse_test.cpp io/table_test.cpp
  kmeans/assigner_test.cpp kmeans/lloyd_test.cpp kmeans/seeding_test.cpp kmeans/sparse_test.cpp
  kmeans/streaming_test.cpp
  library/bandit_test.cpp library/solvers_test.cpp
  neighbors/dense_test.cpp neighbors/hashes_test.cpp neighbors/tables_test.cpp
  run/driver_test.cpp)
target_include_directories(quinkit_tests PRIVATE .)
target_link_libraries(quinkit_tests PRIVATE quinkit_run quinkit_kokkos Kokkos::kokkoskernels Catch2::Catch2)
# The tests' own code need not be fast, and compiles in half the time.
target_compile_options(quinkit_tests PRIVATE -O1)
set_target_properties(quinkit_tests PROPERTIES CXX_STANDARD ${kokkos_cxx_standard})
quinkit_set_unity_groups(quinkit_tests)
if(Kokkos_ENABLE_CUDA)
  # nvcc takes many minutes for a translation unit with several files of Catch2 tests.
  set_target_properties(quinkit_tests PROPERTIES UNITY_BUILD OFF)
endif()
add_dependencies(quinkit_tests quinkit)

foreach(ranks 1 2 3 4 8)
  add_test(NAME units_on_${ranks}_ranks
           COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${MPIEXEC_PREFLAGS} $<TARGET_FILE:quinkit_tests>
                   $<IF:$<EQUAL:${ranks},8>,[eight_ranks],~[.]> --order decl) # Catch2 3 would shuffle each rank's own way
  # Three threads alone, so that threads are tested on any machine and in uneven shares.
  set_tests_properties(units_on_${ranks}_ranks PROPERTIES TIMEOUT 300 ENVIRONMENT
    "OMP_NUM_THREADS=$<IF:$<EQUAL:${ranks},1>,3,1>;OMP_WAIT_POLICY=passive;OMPI_ALLOW_RUN_AS_ROOT=1;OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1;OMPI_MCA_rmaps_base_oversubscribe=1;OMPI_MCA_hwloc_base_binding_policy=none;PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe")
endforeach()

add_library(quinkit_fuzz_target OBJECT fuzz/readers.cpp)
target_link_libraries(quinkit_fuzz_target PUBLIC quinkit_run)
if(QUINKIT_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  foreach(parser config io evolve_host)
    target_compile_options(quinkit_${parser} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
  add_executable(quinkit_fuzz)
  target_link_libraries(quinkit_fuzz PRIVATE quinkit_fuzz_target quinkit_kokkos -fsanitize=fuzzer)
endif()
