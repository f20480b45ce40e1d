#pragma once

#include <functional>
#include <string>

#include "io/stream/byte_stream.hpp"

namespace quinkit {

/// What turns a text file's bytes into those that its parser sees.
struct Decoding {
  /// By iconv's name; empty for UTF-8.
  std::string encoding;
  /// ARFF is seen as CSV, line for line.
  bool is_arff = false;
};

/// A file's bytes, unpacked and decoded. Unless it is plain, going back means reading from the start again.
class ByteFile {
 public:
  explicit ByteFile(const std::string& path, const Decoding& decoding = {});
  /// `name` is for messages.
  ByteFile(std::string name, std::function<Stream()> open);

  const std::string& path() const { return path_; }
  bool is_plain() const { return stream_->can_seek(); }

  /// Reads `count` bytes, or fewer at the end of the file, and returns how many.
  Index read_some(Index offset, void* into, Index count);
  std::string read_some(Index offset, Index count);
  /// Refuses a file that ends too soon.
  void read(Index offset, void* into, Index count);

  /// Reads a packed file through, which also verifies its checksum.
  Index size();
  /// For a packed file, from how well the part read so far was packed.
  Index estimated_size();

 private:
  /// Stops at the end of a stream.
  void go_to(Index offset);

  std::string path_;
  std::function<Stream()> open_;
  Stream stream_;
  Index position_ = 0;
};

}  // namespace quinkit
