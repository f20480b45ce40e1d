#pragma once

// Every test runs on all ranks. They use CHECK where they can, since a rank that leaves a test would hang the others.

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <functional>
#include <string>

#include "catch.hpp"
#include "core/access.hpp"
#include "core/communicator.hpp"
#include "core/error.hpp"
#include "core/mpi.hpp"

namespace quinkit::test {

inline const Communicator& world() {
  static const Communicator comm = duplicate(MPI_COMM_WORLD);
  return comm;
}

/// This rank by itself, to compute what all ranks together must match.
inline const Communicator& alone() {
  static const Communicator comm;
  return comm;
}

/// This rank's rows of a matrix. Later ranks get more, and the first of several gets none.
template <class T>
View<T> uneven_share(const Communicator& comm, const std::vector<T>& values, Index columns) {
  const Index rows = std::ssize(values) / columns;
  const auto before = [&](Index rank) {
    return comm.size() == 1 ? rows * rank : rows * rank * (rank - 1) / (Index{comm.size()} * (comm.size() - 1));
  };
  const Index first = before(comm.rank());
  return View<T>(values.data() + first * columns, before(comm.rank() + 1) - first, columns);
}

/// All ranks' values.
template <class T>
std::vector<T> gathered(const Communicator& comm, const Values<T>& mine) {
  return comm.gather_all(std::vector<T>(mine.begin(), mine.end()));
}

/// A temporary folder that all ranks see.
class Folder {
 public:
  Folder() : path_(std::filesystem::temp_directory_path() / "quinkit-test-XXXXXX") {
    if (world().is_root()) CHECK(mkdtemp(path_.data()) != nullptr);
    world().broadcast(path_);
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() {
    MPI_Barrier(mpi_handle(world()));
    if (std::error_code ignored; world().is_root()) std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }

  std::string write(const std::string& name, const std::string& content) const {
    std::string file = path_ + "/" + name;
    MPI_Barrier(mpi_handle(world()));
    world().on_root([&] { std::ofstream(file, std::ios::binary) << content; });
    return file;
  }

 private:
  std::string path_;
};

inline void check_refuses(const std::function<void()>& work, std::initializer_list<std::string> phrases) {
  std::string message = "(it was not refused)";
  try {
    work();
  } catch (const InputError& error) {
    message = error.what();
  }
  for (const std::string& phrase : phrases) {
    INFO("'" << phrase << "' in: " << message);
    CHECK(message.find(phrase) != std::string::npos);
  }
}

}  // namespace quinkit::test
