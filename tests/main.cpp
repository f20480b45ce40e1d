#define CATCH_CONFIG_RUNNER
#include "catch.hpp"

#include <quinkit/context.hpp>

int main(int count, char** arguments) {
  int threading = 0;
  MPI_Init_thread(&count, &arguments, MPI_THREAD_FUNNELED, &threading);
  int status = 1;
  try {
    const quinkit::Runtime runtime{quinkit::Context(MPI_COMM_WORLD)};
    status = Catch::Session().run(count, arguments);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
  }
  MPI_Finalize();
  return status;
}
