#include "io/stream/byte_stream.hpp"

#include <zlib.h>
#include <zstd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "core/error.hpp"
#include "core/interruption.hpp"

namespace quinkit {
namespace {

/// Also for a pipe, which cannot seek.
class FileStream final : public ByteStream {
 public:
  explicit FileStream(std::string path) : path_(std::move(path)), file_(std::fopen(path_.c_str(), "rbe"), close_file) {
    if (!file_) refuse("{}: cannot be opened: {}", path_, std::strerror(errno));
  }

  /// The first bytes, which `read` still gives. Call it once, before `read`.
  std::string peek(Index count) {
    std::string start(count, '\0');
    start.resize(read(start.data(), count));
    offset_ = 0;
    return peeked_ = start;
  }

  Index read(char* into, Index count) override {
    std::size_t read_count = peeked_.copy(into, count);
    peeked_.erase(0, read_count);
    read_count += std::fread(into + read_count, 1, count - read_count, file_.get());
    if (std::ferror(file_.get()) != 0) refuse("cannot read {}: {}", path_, std::strerror(errno));
    offset_ += static_cast<Index>(read_count);
    return static_cast<Index>(read_count);
  }

  Index stored_bytes_read() const override { return offset_; }
  bool can_seek() const override { return true; }
  void seek(Index offset) override {
    if (offset == offset_) return;
    if (fseeko(file_.get(), offset, SEEK_SET) != 0) refuse("cannot seek in {}: {}", path_, std::strerror(errno));
    peeked_.clear();
    offset_ = offset;
  }

 private:
  static void close_file(std::FILE* file) { std::fclose(file); }

  std::string path_;
  std::unique_ptr<std::FILE, void (*)(std::FILE*)> file_;
  std::string peeked_;
  Index offset_ = 0;
};

/// Any number of members, with or without zero padding after each. zlib's gzread would stop at the padding in silence.
class GzipStream final : public FilterStream {
 public:
  GzipStream(Stream input, std::string path) : FilterStream(std::move(input)), path_(std::move(path)) {
    constexpr int expects_gzip_header = 16;
    if (inflateInit2(&state_, MAX_WBITS + expects_gzip_header) != Z_OK) throw std::bad_alloc();
  }
  ~GzipStream() override { inflateEnd(&state_); }

 private:
  void filter(std::string_view& input, bool is_last, std::string& output) override {
    if (!is_within_member_) input.remove_prefix(std::min(input.find_first_not_of('\0'), input.size()));
    if (input.empty() && !is_within_member_) return;
    state_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
    state_.avail_in = static_cast<uInt>(input.size());
    int status = Z_OK;
    output.resize_and_overwrite(1 << 17, [&](char* data, std::size_t size) {
      state_.next_out = reinterpret_cast<Bytef*>(data);
      state_.avail_out = static_cast<uInt>(size);
      status = inflate(&state_, Z_NO_FLUSH);
      return size - state_.avail_out;
    });
    input.remove_prefix(input.size() - state_.avail_in);
    if (status == Z_BUF_ERROR && is_last)
      refuse("{}: the gzip stream is cut off; copy or download the file again", path_);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      refuse("{}: {}; the gzip stream is damaged, so copy or download the file again", path_,
             state_.msg != nullptr ? state_.msg : zError(status));
    }
    is_within_member_ = status != Z_STREAM_END;
    if (!is_within_member_) inflateReset(&state_);
  }

  std::string path_;
  z_stream state_{};
  bool is_within_member_ = false;
};

class ZstdStream final : public FilterStream {
 public:
  ZstdStream(Stream input, std::string path) : FilterStream(std::move(input)), path_(std::move(path)) {
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, 31);  // as large dumps are packed, with --long=31
  }

 private:
  void filter(std::string_view& input, bool is_last, std::string& output) override {
    if (input.empty() && !is_within_frame_) return;
    output.resize(ZSTD_DStreamOutSize());
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{output.data(), output.size(), 0};
    const std::size_t status = ZSTD_decompressStream(context_.get(), &to, &from);
    if (ZSTD_isError(status) != 0) {
      refuse("{}: the zstd stream is damaged near byte {} ({}); copy or download the file again", path_,
             stored_bytes_read(), ZSTD_getErrorName(status));
    }
    is_within_frame_ = status != 0;
    input.remove_prefix(from.pos);
    output.resize(to.pos);
    if (is_last && is_within_frame_ && from.pos + to.pos == 0)
      refuse("{}: the zstd stream is cut off at byte {}; copy or download the file again", path_, stored_bytes_read());
  }

  std::string path_;
  std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  bool is_within_frame_ = false;
};

}  // namespace

Stream open_stream(const std::string& path) {
  auto file = std::make_unique<FileStream>(path);
  const std::string start = file->peek(10);
  if (start.starts_with("\x1f\x8b")) return std::make_unique<GzipStream>(std::move(file), path);
  const bool is_skippable_frame = start.size() > 4 && (start[0] & 0xf0) == 0x50 && start.substr(1, 3) == "\x2a\x4d\x18";
  if (start.starts_with("\x28\xb5\x2f\xfd") || is_skippable_frame)
    return std::make_unique<ZstdStream>(std::move(file), path);
  const bool is_xz = start.starts_with("\xfd\x37zXZ");
  if (is_xz || (start.starts_with("BZh") && start.ends_with("1AY&SY")))
    refuse("{}: is packed with {}, which is not supported; unpack it, or use zstd or gzip", path,
           is_xz ? "xz" : "bzip2");
  return file;
}

Index FilterStream::read(char* into, Index count) {
  Index done = 0;
  while (done < count && (given_ < output_.size() || refill())) {
    const std::size_t copied = output_.copy(into + done, count - done, given_);
    given_ += copied;
    done += static_cast<Index>(copied);
  }
  return done;
}

Index FilterStream::stored_bytes_read() const {
  const double used = 1 - static_cast<double>(unused_.size()) / static_cast<double>(std::max<Index>(bytes_read_, 1));
  return static_cast<Index>(used * static_cast<double>(input_->stored_bytes_read()));
}

bool FilterStream::refill() {
  output_.clear();
  given_ = 0;
  while (true) {
    throw_if_interrupted();
    const std::size_t before = unused_.size();
    filter(unused_, has_all_, output_);
    if (!output_.empty()) return true;
    if (unused_.size() < before) continue;
    if (has_all_) return false;
    const Index kept = std::ssize(unused_);
    const Index wanted = std::max<Index>(1 << 17, kept);
    pending_.erase(0, pending_.size() - kept);
    pending_.resize(kept + wanted);
    const Index got = input_->read(pending_.data() + kept, wanted);
    pending_.resize(kept + got);
    unused_ = pending_;
    bytes_read_ += got;
    has_all_ = got < wanted;
  }
}

}  // namespace quinkit
