#pragma once

// An Array as an HDF5 dataset, with a checksum that does not depend on which rank held which rows.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/array.hpp"
#include "io/hdf5.hpp"

namespace quinkit {

/// Collective for a distributed array.
std::uint64_t checksum_of(const Communicator& comm, const Array& array);

/// Makes the dataset, with room for all rows, and its attributes.
h5::Handle create_dataset(hid_t group, const std::string& name, const Array& array, std::uint64_t checksum);
/// Writes the rows that this rank holds.
void write_my_rows(hid_t dataset, const Array& array);

class StoredArray {
 public:
  StoredArray(hid_t group, const std::string& name);

  Element element() const { return element_; }
  const Shape& shape() const { return shape_; }
  Index total_rows() const { return row_count(shape_); }
  std::vector<std::string> column_names() const;
  /// The name, within the stage's group, of the dataset that names its rows; or empty.
  std::string row_keys() const;
  /// Likewise of the one among whose rows its values are positions.
  std::string value_names() const;
  TextMap reading() const;
  std::string metric() const;

  /// Where its values start in the file, if they lie there in one run.
  std::optional<Index> file_offset() const;
  /// Some rows, as an array distributed so that this rank holds them.
  Array read(Range rows) const;
  /// All rows, verified.
  Array read_whole() const;
  /// Calls `visit` with the rows in slabs of bounded size, and returns their part of the checksum.
  std::uint64_t stream(Range rows, const std::function<void(const Array&)>& visit) const;
  /// Throws unless the parts of the checksum add up to the stored one.
  void verify(std::uint64_t checksum) const;

 private:
  std::string name_;
  h5::Handle dataset_;
  Element element_;
  Shape shape_;
};

}  // namespace quinkit
