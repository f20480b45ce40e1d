quinkit_layer(lsh
  SOURCES answers.cpp collection.cpp corpus_task.cpp figures.cpp inputs.cpp keys.cpp outline.cpp preference.cpp
          stored_index.cpp task.cpp
  PUBLIC quinkit_io)
