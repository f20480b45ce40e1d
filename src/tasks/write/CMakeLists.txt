quinkit_layer(write SOURCES inputs.cpp keys.cpp targets.cpp task.cpp written_files.cpp PUBLIC quinkit_io)
