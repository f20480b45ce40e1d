#include <array>
#include <bit>
#include <map>

#include "core/error.hpp"
#include "io/formats/array_file.hpp"

namespace quinkit {
namespace {

/// MNIST's format: two zero bytes, a type, the number of axes, their extents, and the values, all big-endian.
class IdxFile : public PackedRowsFile {
 public:
  explicit IdxFile(const std::string& path) : PackedRowsFile(ByteFile(path)) {
    static const std::map<int, Scalar> types{{0x08, {'u', 1}}, {0x09, {'i', 1}}, {0x0b, {'i', 2}},
                                             {0x0c, {'i', 4}}, {0x0d, {'f', 4}}, {0x0e, {'f', 8}}};
    std::array<unsigned char, 4> word{};
    file_.read(0, word.data(), 4);
    if (word[0] != 0 || word[1] != 0 || !types.contains(word[2]) || word[3] == 0) {
      refuse("{}: is not an idx file; name its format with the key 'format'", path);
    }
    scalar = types.at(word[2]);
    scalar.swapped = scalar.bytes > 1 && std::endian::native == std::endian::little;
    const Index axes = word[3];
    for (Index axis = 0; axis < axes; ++axis) {
      file_.read(4 + 4 * axis, word.data(), 4);
      shape.push_back(Index{word[0]} << 24 | word[1] << 16 | word[2] << 8 | word[3]);
    }
    place_rows(4 + 4 * axes);
  }
};

}  // namespace

std::unique_ptr<ArrayFile> open_idx(const std::string& path) { return std::make_unique<IdxFile>(path); }

}  // namespace quinkit
