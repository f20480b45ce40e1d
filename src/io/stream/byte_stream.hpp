#pragma once

// Bytes that are read from the start to the end. All streams refuse input that is cut off or damaged.

#include <memory>
#include <string>

#include "core/partition.hpp"

namespace quinkit {

class ByteStream {
 public:
  virtual ~ByteStream() = default;
  /// Reads `count` bytes, or fewer at the end, and returns how many.
  virtual Index read(char* into, Index count) = 0;
  /// How much of the file on the disk has been used up.
  virtual Index stored_bytes_read() const = 0;
  /// Only a plain file can seek.
  virtual bool can_seek() const { return false; }
  virtual void seek(Index /*offset*/) {}
};

using Stream = std::unique_ptr<ByteStream>;

/// Unpacks gzip and zstd, which are known by their first bytes.
Stream open_stream(const std::string& path);
/// Text in an encoding that iconv knows, as UTF-8.
Stream decode_text(Stream bytes, const std::string& encoding, const std::string& path);

/// A stream that makes its bytes a piece at a time from those of another.
class FilterStream : public ByteStream {
 public:
  explicit FilterStream(Stream input) : input_(std::move(input)) {}
  Index read(char* into, Index count) final;
  Index stored_bytes_read() const final;

 protected:
  /// Takes what it can from the start of `input`, and adds a bounded amount to `output`. Doing neither asks for more
  /// input, or ends the stream if `is_last`.
  virtual void filter(std::string_view& input, bool is_last, std::string& output) = 0;

 private:
  bool refill();

  Stream input_;
  std::string pending_;
  std::string_view unused_;
  bool has_all_ = false;
  Index bytes_read_ = 0;
  std::string output_;
  std::size_t given_ = 0;
};

/// Without UTF-8's byte-order mark.
inline std::string_view without_bom(std::string_view text) {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

}  // namespace quinkit
