#include "io/formats/array_file.hpp"

#include <fmt/format.h>
#include <array>
#include <bit>

#include <cmath>
#include <cstring>
#include <limits>

#include "core/error.hpp"
#include "core/row_stream.hpp"
#include "core/text.hpp"
#include "core/threads.hpp"
#include "io/formats/compressed_matrix.hpp"
#include "io/formats/h5ad.hpp"
#include "io/formats/npz.hpp"
#include "io/source/file_formats.hpp"

namespace quinkit {
namespace {

struct Half {
  std::uint16_t bits;

  explicit operator double() const { return float16_value(bits); }
};

template <class T, class Stored>
T load(const std::byte* at, bool swapped) {
  std::array<std::byte, sizeof(Stored)> bytes{};
  std::memcpy(bytes.data(), at, sizeof bytes);
  if (swapped) std::reverse(bytes.begin(), bytes.end());
  if constexpr (std::is_same_v<Stored, Half>) {
    return static_cast<T>(static_cast<double>(std::bit_cast<Half>(bytes)));
  } else {
    return static_cast<T>(std::bit_cast<Stored>(bytes));
  }
}

template <class T, class Stored>
void convert_as(const RawBlock& block, bool swapped, const std::vector<Index>& places, Index width, T* to) {
  const Index columns = block.columns.size();
  for_each_block("quinkit::convert", block.rows.size(), divide_up(1 << 16, columns + 1), [&](Range rows, int) {
    for (Index row = rows.begin; row < rows.end; ++row) {
      const std::byte* from = block.values + row * block.row_bytes;
      T* into = to + row * width;
      if (places.empty() && !swapped) {  // the usual case, in a loop that vectorises
        for (Index i = 0; i < columns; ++i)
          into[block.columns.begin + i] = load<T, Stored>(from + i * sizeof(Stored), false);
        continue;
      }
      for (Index i = 0; i < columns; ++i) {
        const Index place = places.empty() ? block.columns.begin + i : places[block.columns.begin + i];
        if (place >= 0) into[place] = load<T, Stored>(from + i * sizeof(Stored), swapped);
      }
    }
  });
}

/// Converts from the one of `Stored` that has the scalar's size.
template <class T, class... Stored>
void convert_by_size(const RawBlock& block, Scalar scalar, const std::vector<Index>& places, Index width, T* to) {
  const bool known =
      ((sizeof(Stored) == scalar.bytes && (convert_as<T, Stored>(block, scalar.swapped, places, width, to), true)) ||
       ...);
  if (!known) refuse("numbers of {} bytes cannot be read on this machine; save them as float64", scalar.bytes);
}

}  // namespace

Element Scalar::precision() const { return bytes <= (kind == 'f' ? 4 : 2) ? element_of<float> : element_of<double>; }

template <class T>
void convert_block(const RawBlock& block, Scalar scalar, const std::vector<Index>& places, Index width, T* to) {
  if (scalar.kind == 'f') {
    convert_by_size<T, Half, float, double, long double>(block, scalar, places, width, to);
  } else if (scalar.kind == 'i') {
    convert_by_size<T, std::int8_t, std::int16_t, std::int32_t, std::int64_t>(block, scalar, places, width, to);
  } else {
    convert_by_size<T, std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(block, scalar, places, width, to);
  }
}

template void convert_block(const RawBlock&, Scalar, const std::vector<Index>&, Index, float*);
template void convert_block(const RawBlock&, Scalar, const std::vector<Index>&, Index, double*);

std::string spell_value(const std::byte* value, Scalar scalar) {
  double number = 0;
  convert_block(RawBlock{{0, 1}, {0, 1}, value, scalar.bytes}, scalar, {}, 1, &number);
  if (scalar.kind == 'f' && scalar.bytes <= 4) return fmt::to_string(static_cast<float>(number));
  if (scalar.kind == 'f' || std::abs(number) < 1e15) return fmt::to_string(number);
  std::uint64_t bits = 0;
  std::memcpy(&bits, value, sizeof bits);
  if (scalar.swapped) bits = std::byteswap(bits);
  return scalar.kind == 'u' ? fmt::to_string(bits) : fmt::to_string(static_cast<Index>(bits));
}

Index checked_bytes(const std::string& path, const Shape& shape, Index value_bytes) {
  auto bound = static_cast<double>(value_bytes);
  for (const Index extent : shape) bound *= extent < 0 ? 0x1p63 : static_cast<double>(std::max<Index>(extent, 1));
  if (bound >= 0x1p58) refuse("{}: the shape {} is too large for any memory", path, format_shape(shape));
  return row_count(shape) * row_width(shape) * value_bytes;
}

std::unique_ptr<ArrayFile> open_array(const std::string& path, const std::string& format, const std::string& dataset,
                                      bool takes_batches) {
  if (format == "h5ad") return open_h5ad(path, dataset);
  if (std::optional<CompressedMatrix> matrix = open_compressed_matrix(path, format, dataset))
    return as_dense(std::move(*matrix));
  if (format == "hdf5") return open_hdf5(path, dataset, takes_batches);
  if (format == "npz") return open_npz(path, dataset);
  if (format == "npy") return open_npy(ByteFile(path));
  if (format == "idx") return open_idx(path);
  return open_vecs(path, format_of_file(path, format));
}

std::vector<double> read_numbers(ArrayFile& file, Range rows) {
  const bool is_complex = file.scalar.kind == 'c';
  const Index parts = is_complex ? 2 : 1;
  const Scalar part = is_complex ? Scalar{'f', file.scalar.bytes / 2, file.scalar.swapped} : file.scalar;
  std::vector<double> numbers(rows.size() * parts);
  if (rows.size() == 0) return numbers;
  file.read(rows, [&](RawBlock block) {
    block.columns = {0, parts};
    convert_block(block, part, {}, parts, &numbers[(block.rows.begin - rows.begin) * parts]);
  });
  return numbers;
}

void PackedRowsFile::place_rows(Index first_byte, Index row_prefix) {
  first_byte_ = first_byte;
  row_prefix_ = row_prefix;
  const Index end = first_byte + checked_bytes(file_.path(), shape, scalar.bytes) + row_count(shape) * row_prefix;
  if (file_.is_plain() && file_.size() < end) {
    refuse("{}: the file is cut off: its shape {} needs {} bytes, and it has {}; copy or write it again", file_.path(),
           format_shape(shape), end, file_.size());
  }
}

void PackedRowsFile::read(Range rows, const BlockVisitor& visit) {
  const Index width = row_width(shape);
  const Index row_bytes = row_prefix_ + width * scalar.bytes;
  const Index slab_rows = std::min(rows.size(), divide_up(block_bytes, std::max<Index>(row_bytes, 1)));
  std::vector<std::byte> buffer(slab_rows * row_bytes);
  for (Index first = rows.begin; first < rows.end; first += slab_rows) {
    const Range slab{first, std::min(rows.end, first + slab_rows)};
    file_.read(first_byte_ + first * row_bytes, buffer.data(), slab.size() * row_bytes);
    visit({slab, {0, width}, buffer.data() + row_prefix_, row_bytes});
  }
  finish(rows);
}

void PackedRowsFile::finish(Range rows) {
  if (rows.end == row_count(shape)) file_.size();
}

}  // namespace quinkit
