#pragma once

// How an input file is recognised again.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/communicator.hpp"

namespace quinkit {

struct FileStamp {
  Index size = 0;
  /// Times are nanoseconds since 1970. Programs such as tar and cp -p set this one back.
  Index modified = 0;
  Index inode = 0;
  /// When the inode last changed, which no program can set.
  Index changed = 0;
  /// When the stamp was taken.
  Index taken = 0;

  bool matches(const FileStamp& other) const;
  /// Whether the file surely has the contents that it had. A stamp taken just after a change proves nothing, as another
  /// change could have come within the same tick of the file system's clock, which on Lustre is a second.
  bool vouches_for(const FileStamp& now) const;
};

/// Refuses a path that is not a readable file.
FileStamp stamp_of(const std::string& path);

/// Rank 0's view of the files. Collective.
std::vector<FileStamp> stamp_files(const Communicator& comm, const std::vector<std::string>& paths);

/// A file's hash is the sum of those of its blocks, each with its first byte as the seed. Part of the stored format.
inline constexpr Index hashed_block_bytes = Index{1} << 20;

/// By path, the hashes that readers have taken on their way. The same on all ranks.
using KnownHashes = std::map<std::string, std::uint64_t>;

/// Stands for a hash that a task will know once its steps have read the file.
inline constexpr std::uint64_t deferred_hash = 0;

/// What some whole blocks add to a file's hash. It works on the calling thread.
std::uint64_t hash_blocks(const std::string& path, Range bytes);

/// A hash of each file's bytes. A rank hashes about the part that it is to read. Collective.
std::vector<std::uint64_t> hash_files(const Communicator& comm, const std::vector<std::string>& paths,
                                      const std::vector<FileStamp>& stamps, const KnownHashes& known = {});

}  // namespace quinkit
