#include "io/file_stamp.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <fstream>

#include "core/error.hpp"
#include "core/hash.hpp"
#include "core/interruption.hpp"
#include "core/threads.hpp"

namespace quinkit {

bool FileStamp::matches(const FileStamp& other) const {
  return size == other.size && modified == other.modified && inode == other.inode && changed == other.changed;
}

bool FileStamp::vouches_for(const FileStamp& now) const {
  constexpr Index longest_tick = 3'000'000'000;  // with room for the file server's clock to differ
  return matches(now) && taken - changed > longest_tick;
}

FileStamp stamp_of(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || access(path.c_str(), R_OK) != 0) {
    refuse("{}: cannot be read: {}; a path in a config is relative to that config's folder", path,
           std::strerror(errno));
  }
  if (!S_ISREG(status.st_mode)) refuse("{}: is not a regular file; for a folder's files use a pattern with *", path);
  const auto nanoseconds = [](timespec time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; };
  return {status.st_size, nanoseconds(status.st_mtim), static_cast<Index>(status.st_ino), nanoseconds(status.st_ctim),
          std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count()};
}

std::vector<FileStamp> stamp_files(const Communicator& comm, const std::vector<std::string>& paths) {
  std::vector<FileStamp> stamps;
  comm.on_root([&] {
    for (const std::string& path : paths) stamps.push_back(stamp_of(path));
  });
  return comm.gather_all(stamps);
}

std::uint64_t hash_blocks(const std::string& path, Range bytes) {
  std::string block(std::min(hashed_block_bytes, bytes.size()), '\0');
  std::ifstream file(path, std::ios::binary);
  std::uint64_t hash = 0;
  for (Index offset = bytes.begin; offset < bytes.end; offset += hashed_block_bytes) {
    throw_if_interrupted();
    const Index count = std::min(hashed_block_bytes, bytes.end - offset);
    if (!file.seekg(offset).read(block.data(), count)) refuse("{}: cannot be read to its end", path);
    hash += hash_bytes(block.data(), count, offset);
  }
  return hash;
}

std::vector<std::uint64_t> hash_files(const Communicator& comm, const std::vector<std::string>& paths,
                                      const std::vector<FileStamp>& stamps, const KnownHashes& known) {
  constexpr Index block_bytes = hashed_block_bytes;
  std::vector<Index> first_block{0};
  for (std::size_t file = 0; file < paths.size(); ++file)
    first_block.push_back(first_block.back() +
                          (known.contains(paths[file]) ? 0 : divide_up(stamps[file].size, block_bytes)));
  const Range mine = comm.my_share(first_block.back());

  std::vector<std::uint64_t> hashes(paths.size());
  comm.together([&] {
    for_each_block("quinkit::hash_files", mine.size(), 16, [&](Range blocks, int) {
      for (Index block = mine.begin + blocks.begin; block < mine.begin + blocks.end;) {
        const auto which = std::upper_bound(first_block.begin(), first_block.end(), block) - first_block.begin() - 1;
        const Index end = std::min(mine.begin + blocks.end, first_block[which + 1]);
        const Range bytes{(block - first_block[which]) * block_bytes, (end - first_block[which]) * block_bytes};
        std::atomic_ref(hashes[which]) += hash_blocks(paths[which], overlap(bytes, {0, stamps[which].size}));
        block = end;
      }
    });
  });
  comm.sum(hashes);
  for (std::size_t file = 0; file < paths.size(); ++file) {
    if (const auto found = known.find(paths[file]); found != known.end()) hashes[file] = found->second;
  }
  return hashes;
}

}  // namespace quinkit
