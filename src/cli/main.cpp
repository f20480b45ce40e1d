#include <mpi.h>

#include <malloc.h>
#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

#include "cli/build_facts.hpp"
#include "cli/check.hpp"
#include "cli/command_line.hpp"
#include "cli/help.hpp"
#include "cli/show.hpp"
#include "cli/signals.hpp"
#include "cli/terminal.hpp"
#include "core/error.hpp"
#include "core/mpi.hpp"
#include "io/store/export.hpp"
#include "run/overwriting.hpp"
#include "run/report.hpp"
#include "run/run.hpp"

namespace quinkit {
namespace {

using Name = Command::Name;

Status execute(const Communicator& comm, const Command& command, const Failures& failures) {
  if (command.name == Name::invalid) refuse("{}", command.text);
  if (command.name == Name::show) {
    comm.on_root([&] { print_summary(locate_result(command.file), true); });
  } else if (command.name == Name::report) {
    comm.on_root([&] { print_file("Report", write_report(command.file, command.destination)); });
  } else if (command.name == Name::export_result) {
    comm.on_root([&] {
      if (is_comparison(locate_result(command.file)))
        refuse("{}: is a sweep; name one case's result, from the comparison's column 'file'", command.file);
      check_copy_spares_inputs(command.file, command.destination);
      export_result(command.file, command.result, command.destination, command.names);
    });
  } else if (command.name == Name::check) {
    check_config(comm, command.request, command.ranks);
  } else {
    const KokkosRuntime runtime(comm, command.name == Name::run);
    Terminal terminal(comm, runtime, failures);
    if (command.name == Name::run) return run_experiment(comm, command.request, describe_run(comm, runtime), terminal);
    print_info(comm, runtime);
  }
  return Status::finished;
}

/// Alone, Open MPI would start a daemon, which is slow and is not wanted on a login node. It would also make and remove
/// a temporary folder that all of a user's commands share, so that two at once can fail each other; and look for
/// network cards, which takes longer than a small run.
void keep_lone_mpi_simple() {
  setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
  constexpr std::array by_launchers{"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK", "PMI_FD"};
  if (std::ranges::any_of(by_launchers, [](const char* name) { return std::getenv(name) != nullptr; })) return;
  setenv("OMPI_MCA_orte_create_session_dirs", "0", 0);
  setenv("OMPI_MCA_pml", "ob1", 0);
  setenv("OMPI_MCA_btl", "self", 0);
}

Status run_on_ranks(const Command& command) {
  // Buffers of a few megabytes come and go in every round of reading, and must not be mapped afresh each time.
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 48 << 20);
  keep_lone_mpi_simple();
  h5::start_library();
  int threading = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &threading);
  // Again, since MPI may have loaded a library that takes the signals over, as hwloc's OpenCL plug-in does.
  if (command.name == Name::run) listen_for_stop_requests();
  Outcome outcome;
  {
    const Communicator world = duplicate(
        MPI_COMM_WORLD, {.log = [](const std::string& message) { fmt::print(stderr, "warning: {}\n", message); }});
    const Failures failures(world);
    outcome = attempt([&] { return execute(world, command, failures); });
    if (!outcome.error.empty()) {
      failures.await_all(outcome);
      if (world.is_root()) print_error(outcome.error);
    }
    // A launcher kills the other ranks as soon as one ends with a status.
    std::fflush(stdout);
    MPI_Barrier(mpi_handle(failures.ranks()));
  }
  MPI_Finalize();
  return outcome.status;
}

}  // namespace
}  // namespace quinkit

int main(int count, char** arguments) {
  using namespace quinkit;
  const Outcome outcome = attempt([&] {
    Command command = parse_command_line(count, arguments);
    command.request.signal = received_signal;
    if (command.name == Name::run) listen_for_stop_requests();
    if (command.name != Name::print && command.name != Name::help) return run_on_ranks(command);
    fmt::print("{}{}", command.text, command.name == Name::help ? help_on(command.topic) : "");
    return Status::finished;
  });
  if (!outcome.error.empty()) print_error(outcome.error);
  return static_cast<int>(outcome.status);
}
