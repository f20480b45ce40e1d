#include "cli/build_facts.hpp"

#include <fmt/format.h>
#include <quinkit/determinant.hpp>

#include <mpi.h>
#include <cstdlib>

#include "core/text.hpp"
#include "io/columnar/columnar_file.hpp"

namespace quinkit {
namespace {

std::string mpi_version() {
  std::string text(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  return text.substr(0, text.find_first_of(std::string(",\n\0", 3)));
}

std::string host_name() {
  std::string name(MPI_MAX_PROCESSOR_NAME, '\0');
  int length = 0;
  MPI_Get_processor_name(name.data(), &length);
  return name.substr(0, length);
}

}  // namespace

std::string version() { return QUINKIT_VERSION; }

RunDescription describe_run(const Communicator& comm, const KokkosRuntime& runtime) {
  RunDescription description{{{"version", version()},
                              {"build", QUINKIT_BUILD},
                              {"mpi", mpi_version()},
                              {"hdf5", h5::version()},
                              {"device", runtime.device_name()}},
                             {{"ranks", comm.size()}, {"threads", runtime.placement().threads}}};
  for (const auto& [name, fact] : back_end_facts()) description.texts[name] = fact;
  return description;
}

void print_banner(const Communicator& comm, const KokkosRuntime& runtime) {
  if (!comm.is_root()) return;
  const Placement& placement = runtime.placement();
  fmt::print(stderr, "Quinkit {} on {} of {}{}\n", version(), counted(comm.size(), "rank"),
             counted(placement.threads, "thread"), has_gpu() ? ", " + runtime.device_name() : "");
  if (const char* tasks = std::getenv("SLURM_STEP_NUM_TASKS");
      tasks != nullptr && std::string_view(tasks) != "1" && comm.size() == 1)
    comm.warn(fmt::format("srun started {} tasks, but each is alone; give it --mpi=pmix, or use mpirun", tasks));
  // Only Open MPI's default is worth a word: any other binding is the user's or the scheduler's choice.
  const bool bound_by_default = std::getenv("OMPI_MCA_orte_bound_at_launch") != nullptr &&
                                std::getenv("SLURM_JOB_ID") == nullptr &&
                                std::getenv("OMPI_MCA_hwloc_base_binding_policy") == nullptr;
  if (bound_by_default && placement.unused_cores > 0 && !has_gpu()) {
    fmt::print(stderr, "mpirun's binding leaves {} idle; add ranks, or pass it --bind-to none\n",
               counted(placement.unused_cores, "core"));
  }
}

void print_info(const Communicator& comm, const KokkosRuntime& runtime) {
  const std::vector<std::string> ranks = comm.gather_all(std::vector{fmt::format(
      "{}, {}, GPU: {}", host_name(), counted(runtime.placement().threads, "thread"), runtime.device_name())});
  if (!comm.is_root()) return;
  const RunDescription description = describe_run(comm, runtime);
  const auto line = [](std::string_view name, const auto& value) { fmt::print("{:<16}{}\n", name, value); };
  const std::pair<const char*, const char*> facts[] = {
      {"Quinkit", "version"}, {"build", "build"},       {"Kokkos", "kokkos"}, {"MPI", "mpi"},
      {"HDF5", "hdf5"},       {"back end", "back_end"}, {"BLAS", "blas"},     {"GPU-aware MPI", "gpu_aware_mpi"},
      {"device", "device"}};
  for (const auto& [title, name] : facts) line(title, description.texts.at(name));
  line("Arrow", arrow_version());
  line("MUMPS", determinant::takes_sparse() ? "yes" : "none");
  line("format version", format_version);
  line("ranks", comm.size());
  line("threads", runtime.placement().threads);
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) line(fmt::format("rank {}", rank), ranks[rank]);
}

}  // namespace quinkit
