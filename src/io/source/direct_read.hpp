#pragma once

// Values that lie in their files as they are to lie in memory are read once, on all threads, and are hashed and
// checked while they are in the cache. On their way to a GPU they are never in the host's memory all at once.

#include <string>
#include <vector>

#include "core/array.hpp"
#include "core/communicator.hpp"
#include "io/file_stamp.hpp"

namespace quinkit {

struct DirectFile {
  std::string path;
  /// Where its rows are among those of all files.
  Range rows;
  Index first_byte = 0;
};

enum class ReadTo { host, gpu, nowhere };

/// Fills this rank's rows of `values`, whose storage is at the destination. Adds the hashes of the files that have
/// rows to `hashes`, and returns whether all values are finite. Collective.
bool read_directly(const Communicator& comm, const std::vector<DirectFile>& files, const Array& values,
                   ReadTo destination, KnownHashes& hashes);

/// Of so many bytes of integers, or of real numbers of any width.
bool are_finite(Element element, const std::byte* values, Index bytes);

}  // namespace quinkit
