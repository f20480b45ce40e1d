if(Kokkos_ENABLE_CUDA)
  set(tuned cuda/forest.cpp cuda/select.cpp)
endif()

# Only these files include Kokkos, so that a GPU build compiles the host's kernels as any other build does.
quinkit_library_part(bandit_device SOURCES device.cpp evaluation.cpp ${tuned} NEEDS quinkit_kokkos)

quinkit_library_part(bandit_solver
  SOURCES cpu/forest.cpp cpu/select.cpp cpu/sums.cpp cyclic_distribution.cpp engine.cpp forest/forest.cpp
          forest/learning.cpp forest/splitter.cpp forest/training.cpp forest/tree.cpp import.cpp learner.cpp learning.cpp
          outliers.cpp regressions.cpp selection.cpp solver.cpp
  NEEDS hwy::hwy)
