quinkit_layer(evolve
  SOURCES figures.cpp fit.cpp fit_columns.cpp inputs.cpp keys.cpp outside/child.cpp outside/command.cpp
          outside/library.cpp outside/python.cpp parameters.cpp task.cpp tuned_stage.cpp
  PUBLIC quinkit_io
  PRIVATE FastFloat ${CMAKE_DL_LIBS})
