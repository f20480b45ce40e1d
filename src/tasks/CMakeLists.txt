add_subdirectory(bandit)
add_subdirectory(determinant)
add_subdirectory(evolve)
add_subdirectory(kmeans)
add_subdirectory(log_features)
add_subdirectory(lsh)
add_subdirectory(write)

quinkit_layer(tasks SOURCES tasks.cpp PUBLIC quinkit_io PRIVATE quinkit_bandit quinkit_determinant quinkit_evolve quinkit_kmeans quinkit_log_features quinkit_lsh quinkit_write)
