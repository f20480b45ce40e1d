#include "io/sparse/libsvm.hpp"

#include <fast_float/fast_float.h>

#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

#include "core/text.hpp"
#include "io/lines.hpp"

namespace quinkit {
namespace {

bool is_blank(char letter) { return letter == ' ' || letter == '\t' || letter == '\r'; }

std::string_view word_at(const char* at, const char* end) { return {at, std::find_if(at, end, is_blank)}; }

/// A class is a number or a list of them. Text is let through too, unless it is plainly a row of another format.
void check_label(std::string_view label, bool is_alone) {
  if (!is_alone || label.find_first_not_of("0123456789+-.,eE") == std::string_view::npos) return;
  if (label.find_first_of(",;") == std::string_view::npos) return;
  throw RowFault{in_quotes(label) + " is not a label; separate the label and each INDEX:VALUE by blanks"};
}

/// Reads "INDEX:" of up to 8 digits without a branch for each. Returns the place after it, or null.
const char* read_short_index(const char* at, const char* end, std::uint64_t& index) {
  if (std::endian::native != std::endian::little || end - at < 9) return nullptr;
  constexpr std::uint64_t ones = 0x0101010101010101;
  std::uint64_t digits = 0;
  std::memcpy(&digits, at, 8);
  digits ^= '0' * ones;
  const int length = std::countr_zero(((digits + 0x76 * ones) | digits) & 0x80 * ones) / 8;
  if (length == 0 || at[length] != ':') return nullptr;
  digits <<= 64 - 8 * length;
  digits = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ff;
  digits = (digits * 100 + (digits >> 16)) & 0x0000ffff0000ffff;
  index = (digits * 10000 + (digits >> 32)) & 0xffffffff;
  return at + length + 1;
}

const char* read_index(const char* at, const char* end, std::uint64_t& index) {
  const auto [stop, error] = std::from_chars(at, end, index);
  if (error != std::errc() || stop == end || *stop != ':') {
    throw RowFault{in_quotes(word_at(at, end)) +
                   " is not INDEX:VALUE with an index from 0 to 2^64 - 1; mend it, or see if the file is cut off"};
  }
  return stop + 1;
}

const char* read_value(const char* word, const char* at, const char* end, double& value) {
  if (end - at >= 2 && at[0] == '1' && at[1] == ' ') {
    value = 1;
    return at + 2;
  }
  const auto [stop, error] = fast_float::from_chars(at < end && *at == '+' ? at + 1 : at, end, value);
  if (error != std::errc() || !std::isfinite(value) || (stop < end && !is_blank(*stop))) {
    throw RowFault{
        in_quotes(word_at(word, end)) +
        " has no finite number with a decimal point after its colon; mend it, or see if the file is cut off"};
  }
  return stop;
}

}  // namespace

bool parse_libsvm_line(std::string_view line, ParsedRow& row) {
  line = trim(line.substr(0, line.find('#')));
  if (line.empty()) return false;
  const char* at = line.data();
  const char* const end = at + line.size();
  if (const std::string_view label = word_at(at, end); !label.contains(':')) {
    check_label(label, label.size() == line.size());
    at += label.size();
  }
  while (at < end) {
    const char* const word = at;
    std::uint64_t index = 0;
    double value = 0;
    at = read_short_index(word, end, index);
    if (at == nullptr && is_blank(*word)) {
      at = word + 1;
    } else if (at == nullptr && lowercase(word_at(word, end).substr(0, 4)) == "qid:") {
      at = word + word_at(word, end).size();
    } else {
      at = read_value(word, at != nullptr ? at : read_index(word, end, index), end, value);
      row.features.push_back(index);
      row.values.push_back(value);
    }
  }
  return true;
}

}  // namespace quinkit
