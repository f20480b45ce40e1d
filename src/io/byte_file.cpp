#include "io/byte_file.hpp"

#include <filesystem>
#include <limits>

#include "core/error.hpp"
#include "core/interruption.hpp"
#include "io/table/arff.hpp"

namespace quinkit {

ByteFile::ByteFile(const std::string& path, const Decoding& decoding)
    : ByteFile(path, [path, decoding] {
        Stream stream = open_stream(path);
        if (!decoding.encoding.empty()) stream = decode_text(std::move(stream), decoding.encoding, path);
        return decoding.is_arff ? arff_as_csv(std::move(stream), path) : std::move(stream);
      }) {}

ByteFile::ByteFile(std::string name, std::function<Stream()> open)
    : path_(std::move(name)), open_(std::move(open)), stream_(open_()) {}

void ByteFile::go_to(Index offset) {
  if (offset == position_) return;
  if (is_plain()) return stream_->seek(position_ = offset);
  if (offset < position_) {
    stream_ = open_();
    position_ = 0;
  }
  std::string scratch(std::min<Index>(1 << 18, offset - position_), '\0');
  for (Index got = 1; got > 0 && position_ < offset; position_ += got) {
    throw_if_interrupted();
    got = stream_->read(scratch.data(), std::min(std::ssize(scratch), offset - position_));
  }
}

Index ByteFile::read_some(Index offset, void* into, Index count) {
  constexpr Index piece = Index{16} << 20;  // so that a stop request need not wait for all of it
  go_to(offset);
  Index done = 0;
  for (bool goes_on = position_ == offset; goes_on && done < count;) {
    throw_if_interrupted();
    const Index wanted = std::min(piece, count - done);
    const Index got = stream_->read(static_cast<char*>(into) + done, wanted);
    done += got;
    position_ += got;
    goes_on = got == wanted;
  }
  return done;
}

std::string ByteFile::read_some(Index offset, Index count) {
  std::string bytes(count, '\0');
  bytes.resize(read_some(offset, bytes.data(), count));
  return bytes;
}

void ByteFile::read(Index offset, void* into, Index count) {
  if (read_some(offset, into, count) < count) {
    refuse("{}: the file is cut off before byte {}; copy or write it again", path_, offset + count);
  }
}

Index ByteFile::size() {
  if (is_plain()) return static_cast<Index>(std::filesystem::file_size(path_));
  go_to(std::numeric_limits<Index>::max());
  return position_;
}

Index ByteFile::estimated_size() {
  if (is_plain()) return size();
  const double ratio =
      static_cast<double>(position_) / static_cast<double>(std::max<Index>(1, stream_->stored_bytes_read()));
  return static_cast<Index>(ratio * static_cast<double>(std::filesystem::file_size(path_)));
}

}  // namespace quinkit
