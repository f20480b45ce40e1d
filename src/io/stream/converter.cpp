#include "io/stream/converter.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdint>

#include "core/error.hpp"
#include "io/stream/byte_stream.hpp"

namespace quinkit {
namespace {

class TextStream final : public FilterStream {
 public:
  TextStream(Stream input, const std::string& encoding, std::string path)
      : FilterStream(std::move(input)), converter_(encoding, "UTF-8"), encoding_(encoding), path_(std::move(path)) {}

 private:
  void filter(std::string_view& input, bool is_last, std::string& output) override {
    const bool is_valid = converter_.convert(input, output);
    line_ += std::ranges::count(output, '\n');
    if (is_valid && (!is_last || input.empty())) return;
    refuse("{}, line {}: is not text in {}; mend it, or name another 'encoding'", path_, line_, encoding_);
  }

  Converter converter_;
  std::string encoding_;
  std::string path_;
  Index line_ = 1;
};

}  // namespace

Converter::~Converter() {
  if (is_known()) iconv_close(state_);
}

bool Converter::is_known() const { return reinterpret_cast<std::intptr_t>(state_) != -1; }

bool Converter::convert(std::string_view& input, std::string& output) {
  while (!input.empty()) {
    char* from = const_cast<char*>(input.data());
    std::size_t left = input.size();
    std::size_t room = 2 * left + 16;
    output.resize(output.size() + room);
    char* to = output.data() + output.size() - room;
    const int problem = iconv(state_, &from, &left, &to, &room) == static_cast<std::size_t>(-1) ? errno : 0;
    output.resize(output.size() - room);
    input.remove_prefix(input.size() - left);
    if (problem != E2BIG) return problem != EILSEQ;
  }
  return true;
}

Stream decode_text(Stream bytes, const std::string& encoding, const std::string& path) {
  return std::make_unique<TextStream>(std::move(bytes), encoding, path);
}

}  // namespace quinkit
