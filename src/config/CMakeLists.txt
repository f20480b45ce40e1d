quinkit_layer(config
  SOURCES key.cpp node.cpp scalars.cpp settings.cpp yaml.cpp
  PUBLIC quinkit_library
  PRIVATE yaml-cpp::yaml-cpp FastFloat)
