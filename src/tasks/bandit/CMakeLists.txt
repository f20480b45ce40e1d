quinkit_layer(bandit
  SOURCES figures.cpp inputs.cpp keys.cpp rewards.cpp saved_model.cpp scenario.cpp task.cpp
  PUBLIC quinkit_io)
