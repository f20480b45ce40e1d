#pragma once

// The files that hold what does not fit in memory. The folder may be shared, or each node's own.

#include "core/byte_store.hpp"
#include "core/communicator.hpp"
#include "io/descriptor.hpp"
#include "io/source/source.hpp"

namespace quinkit {

/// A failed write throws a ScratchError.
class FileStore final : public ByteStore {
 public:
  /// To read, from byte `base` on.
  explicit FileStore(const std::string& path, Index base = 0);
  /// A new file, to write and read.
  static std::shared_ptr<FileStore> create(const std::string& path);
  /// One without a name, so that it goes with the process.
  static std::shared_ptr<FileStore> create_in(const std::string& folder);

  void write(Range bytes, const void* from) override;
  void read(Range bytes, void* into) const override;
  /// A network file system may report a full disk only now.
  void flush() const;

 private:
  FileStore(const std::string& path, Index base, int flags);
  [[noreturn]] void fail_to_write() const;

  std::string path_;
  Index base_;
  Descriptor file_;
};

/// A stage's own folder.
std::string scratch_of(const RunView& run, const std::string& stage);

/// Throws a ScratchError if it cannot.
void make_scratch_folder(const std::string& folder);

/// Removes a folder of the run's, on every node. Collective.
void clear_scratch(const Communicator& comm, const std::string& folder);

}  // namespace quinkit
