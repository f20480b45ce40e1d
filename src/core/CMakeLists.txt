if(QUINKIT_MPI)
  set(transport mpi.cpp)
endif()

quinkit_library_part(core
  SOURCES array.cpp byte_store.cpp cgroup.cpp column_statistics.cpp communicator.cpp context.cpp exchange.cpp input.cpp
          interruption.cpp memory.cpp packed_state.cpp placement.cpp plain_text.cpp random.cpp read_ahead.cpp
          row_batch.cpp row_stream.cpp runtime.cpp shingles.cpp solver.cpp sparse_input.cpp stored_sets.cpp text.cpp
          threads.cpp unicode.cpp upload_ring.cpp vocabulary.cpp ${transport}
  NEEDS quinkit_kokkos Kokkos::kokkoskernels utf8proc xxHash hwy::hwy_contrib)
# It configures xxHash differently from core/hash.hpp.
set_source_files_properties(shingles.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
