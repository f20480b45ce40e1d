if(Kokkos_ENABLE_CUDA)
  set(tuned cuda/batch.cpp cuda/panel_steps.cpp cuda/row_elimination.cpp)
  set(tuned_needs CUDA::cusolver)
else()
  set(tuned cpu/batch.cpp cpu/kernel_row.cpp cpu/kernels.cpp)
  set(tuned_needs hwy::hwy)
endif()

quinkit_library_part(determinant_solver
  SOURCES batch_solver.cpp blas.cpp factorisation.cpp kernel_matrix.cpp matrix_solver.cpp options.cpp
          panel.cpp panel_pipeline.cpp portable_batch.cpp tiles.cpp tournament.cpp ${tuned}
  NEEDS quinkit_kokkos Kokkos::kokkoskernels ${tuned_needs})

if(TARGET MUMPS)
  set(sparse sparse/mumps.cpp)
else()
  set(sparse sparse/without_mumps.cpp)
endif()
quinkit_library_part(determinant_host
  SOURCES kernel_terms.cpp predictions.cpp sparse/solver.cpp sparse/triplets.cpp ${sparse}
  NEEDS $<TARGET_NAME_IF_EXISTS:MUMPS>)
