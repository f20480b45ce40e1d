if(Kokkos_ENABLE_CUDA)
  set(tuned cuda/pair_filter.cpp)
else()
  set(tuned cpu/lookup.cpp cpu/minhash.cpp cpu/pair_filter.cpp cpu/scoring.cpp cpu/shortlist.cpp cpu/sort.cpp)
endif()

quinkit_library_part(neighbors_solver
  SOURCES dense/all_pairs.cpp dense/best_lists.cpp dense/cell_pairs.cpp dense/cells.cpp dense/copies.cpp
          dense/duplicates.cpp dense/frame.cpp dense/joiner.cpp dense/neighbors.cpp dense/planner.cpp dense/pool.cpp
          dense/portable_filter.cpp dense/refiner.cpp dense/sample.cpp dense/search.cpp
          documents.cpp duplicates/bucket_pairs.cpp duplicates/direct_linkage.cpp duplicates/duplicates.cpp
          duplicates/findings.cpp duplicates/groups.cpp
          duplicates/keepers.cpp duplicates/row_keys.cpp duplicates/table_buckets.cpp duplicates/table_passes.cpp
          exact/dense_filter.cpp exact/exact.cpp exact/postings.cpp exact/sparse_filter.cpp hashing/entries.cpp
          hashing/minhash.cpp hashing/projection.cpp hashing/searcher.cpp hashing/shortlist.cpp hashing/sort.cpp
          hashing/tables.cpp index.cpp intake.cpp matches/matches.cpp neighbors.cpp ranking.cpp rows.cpp scoring.cpp
          search.cpp shared_rows.cpp spec.cpp tuning/planner.cpp tuning/profile.cpp tuning/tuner.cpp ${tuned}
  NEEDS quinkit_kokkos Kokkos::kokkoskernels hwy::hwy_contrib)
quinkit_library_part(neighbors_host
  SOURCES matches/match_list.cpp matches/query_index.cpp pair_list.cpp
  NEEDS xxHash)
