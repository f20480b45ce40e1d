quinkit_layer(determinant
  SOURCES entry_file.cpp figures.cpp inputs.cpp keys.cpp process.cpp task.cpp
  PUBLIC quinkit_io)
