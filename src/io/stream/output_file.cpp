#include "io/stream/output_file.hpp"

#include <fcntl.h>
#include <zlib.h>
#include <zstd.h>

#include <cerrno>
#include <optional>
#include <system_error>

#include "core/error.hpp"
#include "core/interruption.hpp"
#include "core/text.hpp"
#include "io/stream/converter.hpp"

namespace quinkit {

struct OutputFile::State {
  void put(std::string_view bytes) {
    constexpr std::size_t sent_at_once = 8 << 20;
    if (gzfwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size()) fail();
    if (unsent += bytes.size(); unsent < sent_at_once) return;
    // The disk can begin while the rest is made. This is only advice; the file is synced when it is whole.
    sync_file_range(descriptor, 0, gzoffset(file.get()) / (1 << 20) * (1 << 20), SYNC_FILE_RANGE_WRITE);
    unsent = 0;
  }

  void pack(std::string_view bytes, bool is_last) {
    std::string packed(ZSTD_CStreamOutSize(), '\0');
    ZSTD_inBuffer from{bytes.data(), bytes.size(), 0};
    for (std::size_t left = 1; is_last ? left > 0 : from.pos < from.size;) {
      ZSTD_outBuffer to{packed.data(), packed.size(), 0};
      left = ZSTD_compressStream2(zstd.get(), &to, &from, is_last ? ZSTD_e_end : ZSTD_e_continue);
      if (ZSTD_isError(left) != 0) throw std::runtime_error(name + ": cannot be packed: " + ZSTD_getErrorName(left));
      put({packed.data(), to.pos});
    }
  }

  [[noreturn]] void fail() const {
    throw std::system_error(errno, std::generic_category(), name + ": cannot be written");
  }

  std::string name;
  std::string encoding;
  std::optional<Converter> converter;
  /// `file` owns it.
  int descriptor = -1;
  std::size_t unsent = 0;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file{nullptr, gzclose};
  std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)> zstd{nullptr, ZSTD_freeCCtx};
};

OutputFile::OutputFile(const std::string& path, std::string name, Compression compression, const std::string& encoding)
    : state_(std::make_unique<State>()) {
  state_->name = std::move(name);
  state_->encoding = encoding;
  state_->descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  state_->file.reset(gzdopen(state_->descriptor, compression == Compression::gzip ? "wb" : "wbT"));  // T does not pack
  if (!state_->file) state_->fail();
  if (!encoding.empty()) state_->converter.emplace("UTF-8", encoding);
  if (compression != Compression::zstd) return;
  state_->zstd.reset(ZSTD_createCCtx());
  ZSTD_CCtx_setParameter(state_->zstd.get(), ZSTD_c_checksumFlag, 1);
}

OutputFile::~OutputFile() = default;

void OutputFile::write(std::string_view bytes) {
  buffer_ += bytes;
  if (buffer_.size() >= 1 << 18) flush(false);
}

void OutputFile::flush(bool is_last) {
  throw_if_interrupted();
  std::string encoded;
  std::string_view rest = state_->converter ? std::string_view(buffer_) : "";
  if (state_->converter && !state_->converter->convert(rest, encoded)) {
    refuse("{}: {} cannot be spelled in {}; write to a .jsonl or .parquet file", state_->name,
           in_quotes(shortened(rest, 20)), state_->encoding);
  }
  const std::string_view bytes = state_->converter ? encoded : buffer_;
  state_->zstd ? state_->pack(bytes, is_last) : state_->put(bytes);
  buffer_.erase(0, buffer_.size() - rest.size());
}

void OutputFile::close() {
  flush(true);
  if (gzclose(state_->file.release()) != Z_OK) state_->fail();
}

}  // namespace quinkit
