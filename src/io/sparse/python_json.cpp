#include "io/sparse/python_json.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>

namespace quinkit {
namespace {

constexpr std::size_t escape_letters = 6;

enum class Surrogate { none, high, low };

Surrogate surrogate_at(std::string_view text) {
  unsigned code = 0;
  if (text.size() < escape_letters || !text.starts_with("\\u")) return Surrogate::none;
  std::from_chars(text.data() + 2, text.data() + escape_letters, code, 16);
  return code < 0xd800 || code >= 0xe000 ? Surrogate::none : code < 0xdc00 ? Surrogate::high : Surrogate::low;
}

bool is_beyond_64_bits(std::string_view word) {
  const auto overflows = [&](auto whole) {
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), whole);
    return error == std::errc::result_out_of_range && end == word.data() + word.size();
  };
  return word.starts_with('-') ? overflows(std::int64_t{}) : overflows(std::uint64_t{});
}

class Rewriter {
 public:
  explicit Rewriter(std::string_view json) : rest_(json) {}

  std::string rewrite() {
    while (!rest_.empty()) {
      const std::string_view word = rest_.substr(0, rest_.find_first_of("\"{}[],: \t\r"));
      if (rest_.front() == '"') {
        take_string();
      } else if (word == "NaN" || word == "Infinity" || word == "-Infinity") {
        replace(word.size(), "null");
      } else if (is_beyond_64_bits(word)) {
        replace(word.size(), '"' + std::string(word) + '"');
      } else {
        keep(std::max<std::size_t>(word.size(), 1));
      }
    }
    return std::move(standard_);
  }

 private:
  void replace(std::size_t count, std::string_view by) {
    standard_ += by;
    rest_.remove_prefix(std::min(count, rest_.size()));
  }

  void keep(std::size_t count) { replace(count, rest_.substr(0, count)); }

  void take_string() {
    for (keep(1); !rest_.empty() && rest_.front() != '"';) {
      const Surrogate first = surrogate_at(rest_);
      if (first == Surrogate::none) {
        keep(rest_.front() == '\\' ? 2 : rest_.find_first_of("\"\\"));
      } else if (first == Surrogate::high && surrogate_at(rest_.substr(escape_letters)) == Surrogate::low) {
        keep(2 * escape_letters);
      } else {
        replace(escape_letters, "\\ufffd");
      }
    }
    keep(1);
  }

  std::string_view rest_;
  std::string standard_;
};

}  // namespace

std::string as_standard_json(std::string_view json) { return Rewriter(json).rewrite(); }

}  // namespace quinkit
