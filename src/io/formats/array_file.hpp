#pragma once

// Binary files that hold one dense array.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/array.hpp"
#include "io/byte_file.hpp"

namespace quinkit {

/// How a file stores each number.
struct Scalar {
  /// As in NumPy: 'f', 'i', 'u', or 'c' for complex.
  char kind = 'f';
  int bytes = 4;
  /// In the byte order that is not this machine's.
  bool swapped = false;

  /// The precision that such numbers compute in.
  Element precision() const;
};

/// Values as they lie in a file. Columns count along the flattened row.
struct RawBlock {
  Range rows;
  Range columns;
  const std::byte* values = nullptr;
  Index row_bytes = 0;
};

using BlockVisitor = std::function<void(const RawBlock&)>;

/// Of rows that lie one after the other in a plain file.
struct PlainLayout {
  Index first_byte = 0;
  /// Bytes at the start of each row that are not values, and which only `ArrayFile::read` checks.
  Index row_prefix = 0;
};

class ArrayFile {
 public:
  virtual ~ArrayFile() = default;

  /// Calls `visit` with blocks of bounded size that cover the rows.
  virtual void read(Range rows, const BlockVisitor& visit) = 0;
  /// The names of the rows, if the file has them; otherwise an array of no rows.
  virtual Array read_keys(Range /*rows*/) { return {}; }
  /// The same for a file that has them as plain texts, and sets `names_rows`.
  virtual std::vector<std::string> read_row_names(Range /*rows*/) { return {}; }
  /// Set if its rows lie so.
  virtual std::optional<PlainLayout> plain_layout() const { return std::nullopt; }

  Shape shape;
  Scalar scalar;
  std::vector<std::string> column_names;
  bool names_rows = false;
  /// Whether its file may hold much else.
  bool shares_file = false;
};

// Each reads and checks the header, and refuses a file that it can already tell is cut off.
std::unique_ptr<ArrayFile> open_npy(ByteFile file);
std::unique_ptr<ArrayFile> open_idx(const std::string& path);
/// `extension` is "fvecs", "ivecs" or "bvecs".
std::unique_ptr<ArrayFile> open_vecs(const std::string& path, const std::string& extension);
/// `dataset` may be empty if the file has only one. With `takes_batches`, MATLAB's [n, n, m] is m matrices.
std::unique_ptr<ArrayFile> open_hdf5(const std::string& path, const std::string& dataset, bool takes_batches = false);

/// Any of the formats that hold one array, dense or compressed.
std::unique_ptr<ArrayFile> open_array(const std::string& path, const std::string& format, const std::string& dataset,
                                      bool takes_batches = false);

/// What a .npy file of such rows starts with.
std::string npy_header(Scalar scalar, const Shape& shape);

/// Some values of a file of one column; of a complex one, both parts in turn.
std::vector<double> read_numbers(ArrayFile& file, Range rows);

/// Converts a block. `to` is its first row's place; `places[column]` is where in a row of `width` that column goes,
/// or -1 for nowhere, and no places means that columns keep theirs.
template <class T>
void convert_block(const RawBlock& block, Scalar scalar, const std::vector<Index>& places, Index width, T* to);

/// One value as text: an integer exactly, and a real number in the fewest digits that tell it apart.
std::string spell_value(const std::byte* value, Scalar scalar);

/// The size of an array; refuses one that no file could hold.
Index checked_bytes(const std::string& path, const Shape& shape, Index value_bytes);

/// Rows of equal size, one after the other.
class PackedRowsFile : public ArrayFile {
 public:
  explicit PackedRowsFile(ByteFile file) : file_(std::move(file)) {}
  void read(Range rows, const BlockVisitor& visit) override;
  std::optional<PlainLayout> plain_layout() const override {
    return file_.is_plain() ? std::optional(PlainLayout{first_byte_, row_prefix_}) : std::nullopt;
  }

 protected:
  /// Once `shape` and `scalar` are set. Each row starts with `row_prefix` bytes that are not values.
  void place_rows(Index first_byte, Index row_prefix = 0);
  /// A packed file's checksum is at its end, so whoever reads the last row reads on.
  void finish(Range rows);

  ByteFile file_;
  Index first_byte_ = 0;
  Index row_prefix_ = 0;
};

/// The size of the blocks that files are read in.
inline constexpr Index block_bytes = Index{4} << 20;

}  // namespace quinkit
