#include <bit>

#include "core/error.hpp"
#include "io/formats/array_file.hpp"

namespace quinkit {
namespace {

/// The SIFT family's format: each row is its length and then its values, all little-endian.
class VecsFile : public PackedRowsFile {
 public:
  VecsFile(const std::string& path, const std::string& extension) : PackedRowsFile(ByteFile(path)) {
    scalar = extension == "bvecs" ? Scalar{'u', 1} : Scalar{extension == "ivecs" ? 'i' : 'f', 4};
    scalar.swapped = std::endian::native == std::endian::big;
    std::byte prefix[prefix_bytes];
    file_.read(0, prefix, prefix_bytes);
    const Index width = length_at(prefix);
    const Index row_bytes = prefix_bytes + width * scalar.bytes;
    const Index size = file_.size();
    if (size % row_bytes != 0) {
      refuse("{}: is cut off in row {}, or is not a .{} file with rows of {} values", path, size / row_bytes, extension,
             width);
    }
    shape = {size / row_bytes, width};
    place_rows(0, prefix_bytes);
  }

  void read(Range rows, const BlockVisitor& visit) override {
    PackedRowsFile::read(rows, [&](const RawBlock& block) {
      for (Index row = 0; row < block.rows.size(); ++row) {
        const Index length = length_at(block.values + row * block.row_bytes - prefix_bytes);
        if (length == shape[1]) continue;
        refuse("{}, row {}: has {} values, but row 0 has {}; all rows must be of one length", file_.path(),
               block.rows.begin + row, length, shape[1]);
      }
      visit(block);
    });
  }

 private:
  static constexpr Index prefix_bytes = 4;

  static Index length_at(const std::byte* prefix) {
    Index length = 0;
    for (Index i = prefix_bytes - 1; i >= 0; --i) length = length * 256 + std::to_integer<Index>(prefix[i]);
    return length;
  }
};

}  // namespace

std::unique_ptr<ArrayFile> open_vecs(const std::string& path, const std::string& extension) {
  return std::make_unique<VecsFile>(path, extension);
}

}  // namespace quinkit
