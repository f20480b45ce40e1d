#include "io/source/hive_partition.hpp"

#include <charconv>
#include <filesystem>

namespace quinkit {
namespace {

std::string decode_percent_escapes(std::string_view text) {
  std::string decoded;
  for (std::size_t offset = 0; offset < text.size(); ++offset) {
    unsigned char byte = 0;
    const std::string_view digits = text.substr(offset + 1, text[offset] == '%' ? 2 : 0);
    const char* const end = digits.data() + digits.size();
    const bool is_escape = digits.size() == 2 && std::from_chars(end - 2, end, byte, 16).ptr == end;
    decoded += is_escape ? static_cast<char>(byte) : text[offset];
    offset += is_escape ? 2 : 0;
  }
  return decoded;
}

}  // namespace

HivePartition parse_hive_partition(const std::string& relative_path) {
  HivePartition partition;
  for (const std::string directory : std::filesystem::path(relative_path).parent_path()) {
    const std::size_t sign = directory.find('=');
    if (sign == std::string::npos || sign == 0) continue;
    const std::string value = decode_percent_escapes(directory.substr(sign + 1));
    partition.push_back({decode_percent_escapes(directory.substr(0, sign)),
                         value == "__HIVE_DEFAULT_PARTITION__" ? std::nullopt : std::optional(value)});
  }
  return partition;
}

}  // namespace quinkit
