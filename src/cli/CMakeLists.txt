quinkit_layer(cli
  SOURCES build_facts.cpp check.cpp command_line.cpp failures.cpp help.cpp progress.cpp schema.cpp show.cpp
          signals.cpp
  PUBLIC quinkit_run
  PRIVATE CLI11::CLI11)
set_source_files_properties(build_facts.cpp PROPERTIES COMPILE_DEFINITIONS
  "QUINKIT_VERSION=\"${PROJECT_VERSION}\";QUINKIT_BUILD=\"${CMAKE_BUILD_TYPE}, -march=${QUINKIT_ARCH}, ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}\"")

add_executable(quinkit main.cpp)
target_link_libraries(quinkit PRIVATE quinkit_cli $<LINK_ONLY:quinkit_kokkos>)
set_target_properties(quinkit PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
