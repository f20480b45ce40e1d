quinkit_layer(log_features SOURCES features.cpp figures.cpp keys.cpp task.cpp PUBLIC quinkit_io)
