if(Kokkos_ENABLE_CUDA)
  set(tuned cuda/narrow_assigner.cpp cuda/pair_distances.cpp cuda/tensor_assigner.cpp)
  quinkit_library_part(kmeans_hopper SOURCES cuda/warpgroup_filter.cpp NEEDS quinkit_kokkos)
  set_target_properties(quinkit_kmeans_hopper PROPERTIES CUDA_ARCH_SUFFIX a)
else()
  set(tuned cpu/assigners.cpp cpu/grouped_assigner.cpp cpu/narrow_assigner.cpp cpu/panels.cpp
            cpu/sparse_filter.cpp cpu/sparse_scores.cpp)
endif()

quinkit_library_part(kmeans_solver
  SOURCES assigner.cpp blocks.cpp cluster_statistics.cpp cluster_sums.cpp clustering.cpp covariances.cpp extent.cpp
          farthest.cpp labelling.cpp lloyd.cpp memory_plan.cpp options.cpp pass_log.cpp points.cpp
          portable_assigner.cpp rows.cpp sampler.cpp scatter.cpp seeding.cpp seeds.cpp silhouette.cpp solver.cpp
          sparse/assigner.cpp sparse/distances.cpp sparse/panels.cpp sparse/storage.cpp sparse/sums.cpp
          start.cpp unit_rows.cpp window_assigner.cpp ${tuned}
  NEEDS quinkit_kokkos Kokkos::kokkoskernels hwy::hwy xxHash)
# It instantiates one member of the class that cluster_statistics.cpp instantiates, which nvcc rejects in one unit.
set_source_files_properties(covariances.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
