#include <fmt/ranges.h>

#include <bit>
#include <charconv>

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/formats/array_file.hpp"

namespace quinkit {
namespace {

/// What follows a key of the header, which is a Python dict.
std::string_view value_after(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  return colon == std::string_view::npos ? "" : trim(header.substr(colon + 1));
}

class NpyFile : public PackedRowsFile {
 public:
  explicit NpyFile(ByteFile file) : PackedRowsFile(std::move(file)) {
    const std::string& path = file_.path();
    const std::string start = file_.read_some(0, 12);
    if (start.starts_with("PK")) refuse("{}: is a zip archive; set 'format: npz'", path);
    if (start.size() < 12 || !start.starts_with("\x93NUMPY"))
      refuse("{}: is not a NumPy .npy file, or is cut off", path);
    const int length_bytes = start[6] == 1 ? 2 : 4;
    Index length = 0;
    for (int i = length_bytes - 1; i >= 0; --i) length = length * 256 + static_cast<unsigned char>(start[8 + i]);
    if (length > (1 << 16)) refuse_header();
    std::string header(length, '\0');
    file_.read(8 + length_bytes, header.data(), length);

    parse_type(value_after(header, "descr"));
    parse_shape(value_after(header, "shape"));
    const std::string_view order = value_after(header, "fortran_order");
    if (!order.starts_with("True") && !order.starts_with("False")) refuse_header();
    by_columns_ = order.starts_with("True") && shape.size() > 1;
    place_rows(8 + length_bytes + length);
  }

  void read(Range rows, const BlockVisitor& visit) override {
    if (!by_columns_) return PackedRowsFile::read(rows, visit);
    // Bands of rows stay in the cache while their columns arrive, but a packed file cannot go back for the next.
    constexpr Index slab_rows = 1 << 13;
    const Index band_rows = file_.is_plain() ? slab_rows : rows.size();
    std::vector<std::byte> buffer(slab_rows * scalar.bytes);
    for (Index band = rows.begin; band < rows.end; band += band_rows) {
      const Index band_end = std::min(rows.end, band + band_rows);
      for (Index stored = 0; stored < row_width(shape); ++stored) {
        const Index column = column_stored_at(stored);
        for (Index first = band; first < band_end; first += slab_rows) {
          const Range slab{first, std::min(band_end, first + slab_rows)};
          file_.read(first_byte_ + (stored * shape[0] + first) * scalar.bytes, buffer.data(),
                     slab.size() * scalar.bytes);
          visit({slab, {column, column + 1}, buffer.data(), scalar.bytes});
        }
      }
    }
    finish(rows);
  }

  std::optional<PlainLayout> plain_layout() const override {
    return by_columns_ ? std::nullopt : PackedRowsFile::plain_layout();
  }

 private:
  [[noreturn]] void refuse_header() const { refuse("{}: its .npy header is damaged; write it again", file_.path()); }

  void parse_type(std::string_view text) {
    if (text.size() < 5) refuse_header();
    const std::string_view type = text.substr(1, text.find(text.front(), 1) - 1);
    if (text.front() == '[' || type.size() < 3 || !std::string_view("fiubc").contains(type[1])) {
      refuse("{}: holds {}, not plain numbers; convert the array with .astype(float)", file_.path(),
             text.front() == '[' ? "records" : in_quotes(type));
    }
    scalar = {type[1] == 'b' ? 'u' : type[1], 0, type[0] == (std::endian::native == std::endian::little ? '>' : '<')};
    std::from_chars(type.data() + 2, type.data() + type.size(), scalar.bytes);
    if (scalar.bytes > 32 || !std::has_single_bit(static_cast<unsigned>(std::max(scalar.bytes, 0)))) refuse_header();
    if (scalar.kind == 'c' && scalar.bytes < 8) refuse_header();
  }

  void parse_shape(std::string_view text) {
    const std::size_t close = text.find(')');
    if (!text.starts_with('(') || close == std::string_view::npos) refuse_header();
    for (const std::string& field : split(text.substr(1, close - 1), ',')) {
      const std::string_view digits = trim(field);
      if (digits.empty()) continue;
      const auto parsed = std::from_chars(digits.data(), digits.data() + digits.size(), shape.emplace_back());
      if (parsed.ec != std::errc() || shape.back() < 0) refuse_header();
    }
  }

  /// In Fortran order the axes of a row are reversed too.
  Index column_stored_at(Index stored) const {
    Index column = 0;
    for (std::size_t axis = 1; axis < shape.size(); ++axis) {
      column = column * shape[axis] + stored % shape[axis];
      stored /= shape[axis];
    }
    return column;
  }

  bool by_columns_ = false;
};

}  // namespace

std::unique_ptr<ArrayFile> open_npy(ByteFile file) { return std::make_unique<NpyFile>(std::move(file)); }

std::string npy_header(Scalar scalar, const Shape& shape) {
  const bool is_little = (std::endian::native == std::endian::little) != scalar.swapped;
  std::string header =
      fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}{}), }}", is_little ? '<' : '>',
                  scalar.kind, scalar.bytes, fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  constexpr Index preamble = 10;
  header.resize(round_up(preamble + std::ssize(header) + 1, 64) - preamble - 1, ' ');
  header += '\n';
  return "\x93NUMPY\x01" +
         std::string{'\0', static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)} + header;
}

}  // namespace quinkit
