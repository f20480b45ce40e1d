#pragma once

#include <mpi.h>

#include "core/communicator.hpp"

namespace quinkit {

/// These ranks on a communicator of their own. Collective.
Communicator duplicate(MPI_Comm ranks, ContextOptions options = {});

/// For libraries that call MPI themselves.
MPI_Comm mpi_handle(const Communicator& comm);
/// The same for one in Fortran. Refuses unless MPI has been started.
int fortran_handle(const Communicator& comm);

}  // namespace quinkit
