// An LZF stream is a sequence of literal runs and back references, each of which starts with a control byte.

#include "io/formats/lzf_filter.hpp"

#include <cstring>
#include <span>

#include "io/hdf5.hpp"

namespace quinkit {
namespace {

constexpr H5Z_filter_t lzf_filter_id = 32000;

/// Returns the decompressed size, or 0 if `input` is damaged. With a null `output` it only measures.
std::size_t decompress_lzf(std::span<const unsigned char> input, unsigned char* output) {
  std::size_t size = 0;
  for (std::size_t offset = 0; offset < input.size();) {
    const std::size_t control = input[offset++];
    const std::size_t length_code = control >> 5;
    const std::size_t operand_count = length_code == 0 ? control + 1 : length_code == 7 ? 2 : 1;
    if (operand_count > input.size() - offset) return 0;
    const std::span<const unsigned char> operands = input.subspan(offset, operand_count);
    offset += operand_count;
    if (length_code == 0) {
      if (output != nullptr) std::memcpy(output + size, operands.data(), operand_count);
      size += operand_count;
      continue;
    }
    const std::size_t end = size + 2 + length_code + (length_code == 7 ? operands.front() : 0);
    const std::size_t distance = ((control & 31) << 8) + operands.back() + 1;
    if (distance > size) return 0;
    for (; output != nullptr && size < end; ++size) output[size] = output[size - distance];  // the ranges may overlap
    size = end;
  }
  return size;
}

/// An H5Z_func_t, which replaces `*buffer` and returns the new size, or 0 on failure.
std::size_t apply_lzf_filter(unsigned flags, std::size_t /*parameter_count*/, const unsigned* /*parameters*/,
                             std::size_t byte_count, std::size_t* capacity, void** buffer) {
  const std::span input(static_cast<const unsigned char*>(*buffer), byte_count);
  const std::size_t size = (flags & H5Z_FLAG_REVERSE) != 0 ? decompress_lzf(input, nullptr) : 0;
  void* const output = size > 0 ? H5allocate_memory(size, false) : nullptr;
  if (output == nullptr) return 0;
  decompress_lzf(input, static_cast<unsigned char*>(output));
  H5free_memory(std::exchange(*buffer, output));
  return *capacity = size;
}

}  // namespace

void register_lzf_filter() {
  const H5Z_class2_t filter{.version = H5Z_CLASS_T_VERS,
                            .id = lzf_filter_id,
                            .decoder_present = 1,
                            .name = "lzf",
                            .filter = apply_lzf_filter};
  h5::check(H5Zregister(&filter));
}

}  // namespace quinkit
