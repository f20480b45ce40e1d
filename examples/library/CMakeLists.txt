# A project of its own: cmake -S examples/library -B build-example -DCMAKE_PREFIX_PATH=<where Quinkit is installed>
cmake_minimum_required(VERSION 4.4)
project(Particles LANGUAGES CXX)

find_package(Quinkit 0.2 REQUIRED)
add_executable(particles particles.cpp)
target_link_libraries(particles PRIVATE Quinkit::quinkit)

enable_testing()
if(Quinkit_MPI)
  set(launcher ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3 ${MPIEXEC_PREFLAGS})
endif()
add_test(NAME particles COMMAND ${launcher} $<TARGET_FILE:particles>)
